#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "symbols/files.h"

enum {
    /* Users overwrite their own binaries in place, so small ones are copied, not mapped. */
    COPY_LIMIT = 1 << 20,
    HUGE_PAGE_SIZE = 2 << 20,
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

char *ct_build_id_text(const uint8_t *id, size_t size)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", id[i]);
    return g_string_free(text, FALSE);
}

static CtArch arch_of(const GElf_Ehdr *header)
{
    switch (header->e_machine) {
    case EM_X86_64:
        return CT_ARCH_X86_64;
    case EM_AARCH64:
        return CT_ARCH_AARCH64;
    default:
        return CT_ARCH_UNKNOWN;
    }
}

static void read_segments(CtBinary *binary)
{
    size_t file_size = g_bytes_get_size(binary->bytes);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_offset <= file_size) {
            segment.p_filesz = MIN(segment.p_filesz, file_size - segment.p_offset);
            g_array_append_val(binary->segments, segment);
        } else if (segment.p_type == PT_TLS) {
            uint64_t alignment = MAX(segment.p_align, 1);
            binary->tls_size = (segment.p_memsz + alignment - 1) / alignment * alignment;
        }
    }
}

CtBinary *ct_binary_new(GBytes *bytes)
{
    g_autoptr(CtBinary) binary = g_new0(CtBinary, 1);
    binary->bytes = bytes;
    binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    binary->inflated = g_ptr_array_new_with_free_func(g_free);
    elf_version(EV_CURRENT);
    binary->elf = elf_memory((char *)g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    GElf_Ehdr header;
    if (!binary->elf || !gelf_getehdr(binary->elf, &header))
        return NULL;
    binary->arch = arch_of(&header);
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(binary->elf, &id);
    binary->build_id = ct_build_id_text(id, MAX(id_size, 0));
    read_segments(binary);
    return g_steal_pointer(&binary);
}

CtBinary *ct_binary_open(const char *root, const char *path)
{
    return ct_binary_open_as(NULL, root, path);
}

CtBinary *ct_binary_open_as(const CtUser *user, const char *root, const char *path)
{
    struct stat status;
    int fd = ct_file_open_as(user, root, path, &status);
    if (fd < 0)
        return NULL;
    bool is_mapped = status.st_size > COPY_LIMIT || ct_file_is_packaged(path);
    GBytes *bytes = is_mapped ? ct_file_map(fd, status.st_size) : ct_file_read(fd, 0, status.st_size);
    close(fd);
    if (!bytes)
        return NULL;
    CtBinary *binary = ct_binary_new(bytes);
    if (!binary) {
        errno = ENOEXEC;
        return NULL;
    }
    binary->status = status;
    binary->is_mapped = is_mapped;
    return binary;
}

void ct_binary_free(CtBinary *binary)
{
    if (!binary)
        return;
    elf_end(binary->elf);
    g_bytes_unref(binary->bytes);
    g_array_unref(binary->segments);
    g_clear_pointer(&binary->sections, g_array_unref);
    g_ptr_array_unref(binary->inflated);
    g_free(binary->build_id);
    g_free(binary);
}

/* Steps to the next section and gives its name, or NULL after the last. */
static const char *next_section(const CtBinary *binary, Elf_Scn **section, GElf_Shdr *header)
{
    size_t names;
    *section = elf_nextscn(binary->elf, *section);
    if (!*section || !gelf_getshdr(*section, header) || elf_getshdrstrndx(binary->elf, &names) != 0)
        return NULL;
    return elf_strptr(binary->elf, names, header->sh_name) ?: "";
}

Elf_Scn *ct_binary_section(const CtBinary *binary, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    for (const char *found; (found = next_section(binary, &section, header));)
        if (header->sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    return NULL;
}

const CtSection *ct_binary_section_at(CtBinary *binary, uint64_t address)
{
    if (!binary->sections) {
        binary->sections = g_array_new(FALSE, FALSE, sizeof(CtSection));
        Elf_Scn *section = NULL;
        GElf_Shdr header;
        for (const char *name; (name = next_section(binary, &section, &header));) {
            CtSection loaded = {{header.sh_addr, header.sh_size},
                                name,
                                header.sh_flags & SHF_EXECINSTR,
                                header.sh_entsize,
                                header.sh_addralign};
            if ((header.sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC && header.sh_size > 0)
                g_array_append_val(binary->sections, loaded);
        }
        ct_ranges_sort(binary->sections);
    }
    return ct_ranges_find(binary->sections, address);
}

bool ct_binary_address_of(const CtBinary *binary, uint64_t offset, uint64_t *address)
{
    /* Go by the byte, not by the mapping's first page: lld and mold let segments share a page of the file. */
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (ct_range_holds(&(CtRange){segment->p_offset, segment->p_filesz}, offset)) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

const uint8_t *ct_binary_bytes(const CtBinary *binary, uint64_t address, size_t *size)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (ct_range_holds(&(CtRange){segment->p_vaddr, segment->p_filesz}, address)) {
            uint64_t offset = address - segment->p_vaddr;
            *size = segment->p_filesz - offset;
            return (const uint8_t *)g_bytes_get_data(binary->bytes, NULL) + segment->p_offset + offset;
        }
    }
    *size = 0;
    return NULL;
}

Elf_Scn *ct_binary_debug_section(const CtBinary *binary, const char *subject)
{
    g_autofree char *name = g_strconcat(".debug_", subject, NULL);
    g_autofree char *packed_name = g_strconcat(".zdebug_", subject, NULL);
    GElf_Shdr header;
    return ct_binary_section(binary, name, &header) ?: ct_binary_section(binary, packed_name, &header);
}

bool ct_binary_has_dwarf(const CtBinary *binary)
{
    return ct_binary_debug_section(binary, "info") != NULL;
}

static bool decompress(const GElf_Chdr *compression, const void *packed, size_t size, void *plain)
{
    if (compression->ch_type == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(plain, compression->ch_size, packed, size) == compression->ch_size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done = inflater && libdeflate_zlib_decompress(inflater, packed, size, plain, compression->ch_size,
                                                       NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

static void release_whole_pages(const CtBinary *binary, uint64_t offset, uint64_t size)
{
    /* Released pages revert to the file's bytes, and libelf edits the section headers where they lie. */
    GElf_Ehdr file;
    if (!binary->is_mapped || !gelf_getehdr(binary->elf, &file) || offset + size > file.e_shoff)
        return;
    char *start = (char *)g_bytes_get_data(binary->bytes, NULL) + offset;
    size_t page = sysconf(_SC_PAGESIZE), skip = -(uintptr_t)start % page;
    if (size > skip)
        madvise(start + skip, (size - skip) / page * page, MADV_DONTNEED);
}

void ct_binary_release_segments(const CtBinary *binary)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        release_whole_pages(binary, segment->p_offset, segment->p_filesz);
    }
}

/* Faulting in small pages takes a third as long as inflating into them. NULL if there is no room. */
static void *allocate_section(size_t size)
{
    if (size < HUGE_PAGE_SIZE)
        return g_try_malloc(size);
    void *start;
    if (posix_memalign(&start, HUGE_PAGE_SIZE, size) != 0)
        return NULL;
    madvise(start, size, MADV_HUGEPAGE);
    return start;
}

/* libelf could do this, but it knows zstd only from version 0.189, and zlib takes it over twice as long. */
static void inflate_section(CtBinary *binary, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr compression;
    if (!gelf_getchdr(section, &compression))
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skip = gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT);
    g_autofree void *plain = allocate_section(compression.ch_size);
    if (!plain || !decompress(&compression, (char *)data->d_buf + skip, data->d_size - skip, plain))
        return;
    release_whole_pages(binary, header->sh_offset, header->sh_size);
    data->d_buf = plain;
    data->d_size = compression.ch_size;
    data->d_type = ELF_T_BYTE;
    g_ptr_array_add(binary->inflated, g_steal_pointer(&plain));
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, header);
}

static bool is_unwanted(const char *name)
{
    /* libdw inflates every section that it knows at once. These are large and tell only of variables. */
    static const char *const unwanted[] = {
        ".debug_loc",      ".debug_loclists", ".debug_macro",      ".debug_macinfo",
        ".debug_pubnames", ".debug_pubtypes", ".gnu_debugaltlink", NULL};
    return g_strv_contains(unwanted, name);
}

size_t ct_binary_inflated_size(const CtBinary *binary)
{
    size_t size = 0;
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    GElf_Chdr compression;
    for (const char *name; (name = next_section(binary, &section, &header));)
        if (!is_unwanted(name) && header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression))
            size += compression.ch_size;
    return size;
}

Dwarf *ct_binary_begin_dwarf(CtBinary *binary)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(binary, &section, &header));) {
        if (is_unwanted(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (header.sh_flags & SHF_COMPRESSED) {
            inflate_section(binary, section, &header);
        }
    }
    return dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
}
