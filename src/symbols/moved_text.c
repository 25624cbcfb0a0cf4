#include "symbols/moved_text.h"

#include <string.h>
#include <sys/uio.h>

#include "base/proc.h"

enum {
    COMPARED_SIZE = 4096,
    START_CODE_FIELD = 24, /* of /proc/PID/stat, counting from the name */
};

/* A program is never unloaded. A library may have been, and its addresses given to a JIT. */
static bool is_program(const CtBinary *binary)
{
    GElf_Ehdr header;
    GElf_Shdr section;
    return ct_binary_section(binary, ".text", &section) && gelf_getehdr(binary->elf, &header) &&
           (header.e_type == ET_EXEC || ct_binary_section(binary, ".interp", &section));
}

static bool holds_same_bytes(int32_t pid, const CtMapping *mapping, const CtBinary *binary)
{
    size_t file_size;
    const uint8_t *file = g_bytes_get_data(binary->bytes, &file_size);
    if (mapping->file_offset >= file_size)
        return false;
    uint8_t bytes[COMPARED_SIZE];
    size_t size = MIN(MIN(mapping->end - mapping->start, file_size - mapping->file_offset), sizeof bytes);
    struct iovec here = {bytes, size}, there = {GSIZE_TO_POINTER(mapping->start), size};
    return process_vm_readv(ct_proc_live_thread(pid), &here, 1, &there, 1, 0) == (ssize_t)size &&
           memcmp(bytes, file + mapping->file_offset, size) == 0;
}

/* Where the kernel put the program's first segment of code; 0 if that is not known. */
static uint64_t start_of_code(int32_t thread, uint64_t *end)
{
    g_autofree char *text = ct_proc_read("%d/stat", thread);
    g_auto(GStrv) fields = g_strsplit(strrchr(text ?: "", ')') ?: "", " ", -1);
    if (g_strv_length(fields) <= START_CODE_FIELD + 1)
        return 0;
    *end = g_ascii_strtoull(fields[START_CODE_FIELD + 1], NULL, 10);
    return g_ascii_strtoull(fields[START_CODE_FIELD], NULL, 10);
}

static CtImage *program_of(CtImages *images, int32_t pid, int32_t thread)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", thread);
    g_autofree char *path = g_file_read_link(link, NULL);
    struct stat status;
    if (!path || stat(link, &status) != 0)
        return NULL;
    return ct_images_get(images,
                         &(CtRawMapping){pid, .path = path, .device = status.st_dev, .inode = status.st_ino});
}

/* For code that was moved before the process was first seen. */
static void map_program(CtSpace *space, CtImages *images, const CtRawMapping *raw)
{
    int32_t thread = ct_proc_live_thread(raw->pid);
    uint64_t end = 0, start = start_of_code(thread, &end);
    if (start >= raw->start + raw->size || end <= raw->start)
        return;
    CtImage *image = program_of(images, raw->pid, thread);
    const CtBinary *binary = image ? ct_image_binary(image) : NULL;
    const GElf_Phdr *first = NULL;
    for (guint i = 0; binary && i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (!(segment->p_flags & PF_X))
            continue;
        first = first ?: segment;
        uint64_t at = start + segment->p_vaddr - first->p_vaddr;
        ct_space_map(space, &(CtMapping){at, at + segment->p_filesz, segment->p_offset, image});
    }
}

void ct_space_map_keeping_text(CtSpace *space, CtImages *images, const CtRawMapping *raw, CtImage *image)
{
    CtMapping mapping = {raw->start, raw->start + raw->size, raw->file_offset, image};
    if (ct_image_binary(image)) {
        ct_space_map(space, &mapping);
        return;
    }
    bool is_live = ct_images_are_live(images);
    /* "//anon" is the kernel's report of a new mapping, and it reported the file's before that. */
    if (is_live && !g_str_equal(raw->path, "//anon"))
        map_program(space, images, raw);
    g_autoptr(GArray) earlier = ct_space_between(space, mapping.start, mapping.end);
    ct_space_map(space, &mapping);
    for (guint i = 0; i < earlier->len; i++) {
        const CtMapping *text = &g_array_index(earlier, CtMapping, i);
        const CtBinary *binary = ct_image_binary(text->image);
        if (binary && (is_program(binary) || (is_live && holds_same_bytes(raw->pid, text, binary))))
            ct_space_map(space, text);
    }
}
