#include "exact/runtime/process/load.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "exact/runtime/base/memory.h"
#include "exact/runtime/cache/mappings.h"

static bool read_exactly(int descriptor, void *to, size_t size, uint64_t offset)
{
    return CT_SYSCALL(SYS_pread64, descriptor, to, size, offset) == (long)size;
}

bool ct_elf_read(int descriptor, CtElf *elf)
{
    const Elf64_Ehdr *header = &elf->header;
    return read_exactly(descriptor, &elf->header, sizeof *header, 0) &&
           ct_after_prefix((const char *)header->e_ident, ELFMAG) &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
           (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
           header->e_phentsize == sizeof(Elf64_Phdr) && header->e_phnum <= CT_SEGMENT_LIMIT &&
           read_exactly(descriptor, elf->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff) &&
           ct_elf_segment(elf, PT_LOAD);
}

const Elf64_Phdr *ct_elf_segment(const CtElf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->header.e_phnum; i++)
        if (elf->segments[i].p_type == type)
            return &elf->segments[i];
    return NULL;
}

bool ct_elf_interpreter(int descriptor, const CtElf *elf, char path[CT_PATH_SIZE])
{
    const Elf64_Phdr *segment = ct_elf_segment(elf, PT_INTERP);
    size_t size = segment ? segment->p_filesz : 0;
    if (size >= CT_PATH_SIZE || (segment && !read_exactly(descriptor, path, size, segment->p_offset)))
        return false;
    path[size] = '\0';
    return true;
}

static bool map(uint64_t start, uint64_t end, int protection, int descriptor, uint64_t offset)
{
    int flags = MAP_PRIVATE | MAP_FIXED | (descriptor < 0 ? MAP_ANONYMOUS : 0);
    if (start >= end)
        return true;
    if (ct_failed(CT_SYSCALL(SYS_mmap, start, end - start, protection, flags, descriptor, offset)))
        return false;
    ct_mappings_map(start, end - start, protection, false, descriptor, offset);
    return true;
}

static int protection_of(const Elf64_Phdr *segment)
{
    return (segment->p_flags & (PF_R | PF_X) ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static bool map_segment(int descriptor, const Elf64_Phdr *segment, uint64_t bias)
{
    int protection = protection_of(segment);
    uint64_t address = bias + segment->p_vaddr;
    uint64_t file_end = address + segment->p_filesz;
    uint64_t zeros = segment->p_filesz ? CT_ALIGN(file_end, CT_PAGE) : CT_PAGE_START(address);
    if (!map(CT_PAGE_START(address), zeros, protection, descriptor, CT_PAGE_START(segment->p_offset)))
        return false;
    if (segment->p_filesz && segment->p_memsz > segment->p_filesz && (protection & PROT_WRITE))
        memset((void *)file_end, 0, zeros - file_end);
    return map(zeros, CT_ALIGN(address + segment->p_memsz, CT_PAGE), protection, -1, 0);
}

/* Finds room for the whole file. The room is then given back, so that gaps between segments stay unmapped. */
static bool place(const CtElf *elf, CtLoaded *loaded)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    uint64_t alignment = CT_PAGE;
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        low = CT_MIN(low, CT_PAGE_START(segment->p_vaddr));
        high = CT_MAX(high, CT_ALIGN(segment->p_vaddr + segment->p_memsz, CT_PAGE));
        alignment = CT_MAX(alignment, segment->p_align);
    }
    if (elf->header.e_type == ET_DYN) {
        size_t size = high - low + alignment - CT_PAGE;
        long room = CT_SYSCALL(SYS_mmap, 0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (ct_failed(room))
            return false;
        CT_SYSCALL(SYS_munmap, room, size);
        loaded->bias = CT_ALIGN(room - low, alignment);
    }
    loaded->start = loaded->bias + low;
    loaded->end = loaded->bias + high;
    return true;
}

bool ct_elf_load(int descriptor, const CtElf *elf, CtLoaded *loaded)
{
    *loaded = (CtLoaded){.header_count = elf->header.e_phnum};
    if (!place(elf, loaded))
        return false;
    loaded->entry = loaded->bias + elf->header.e_entry;
    for (size_t i = 0; i < elf->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (!map_segment(descriptor, segment, loaded->bias))
            return false;
        if (elf->header.e_phoff - segment->p_offset < segment->p_filesz)
            loaded->headers = loaded->bias + segment->p_vaddr + elf->header.e_phoff - segment->p_offset;
    }
    return true;
}

bool ct_elf_detach(const CtElf *elf, uint64_t bias)
{
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + elf->header.e_phnum; at++) {
        uint64_t start = bias + at->p_vaddr;
        if (at->p_type == PT_LOAD && at->p_filesz && protection_of(at) &&
            !ct_detach_from_file(CT_PAGE_START(start), CT_ALIGN(start + at->p_filesz, CT_PAGE),
                                 protection_of(at)))
            return false;
    }
    return true;
}
