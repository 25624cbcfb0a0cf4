/* Maps an ELF file as the kernel's execve would. */
#pragma once

#include <elf.h>

#include "exact/runtime/base/system.h"

enum {
    CT_SEGMENT_LIMIT = 73, /* a page of headers */
};

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[CT_SEGMENT_LIMIT];
} CtElf;

typedef struct {
    uint64_t bias;
    uint64_t start;
    uint64_t end;
    uint64_t entry;
    uint64_t headers;
    uint64_t header_count;
} CtLoaded;

/* False unless it is an x86-64 executable or shared object. */
bool ct_elf_read(int descriptor, CtElf *elf);

/* NULL if it has no such segment. */
const Elf64_Phdr *ct_elf_segment(const CtElf *elf, uint32_t type);

/* The dynamic loader that it names, or "" if it is static. */
bool ct_elf_interpreter(int descriptor, const CtElf *elf, char path[CT_PATH_SIZE]);

bool ct_elf_load(int descriptor, const CtElf *elf, CtLoaded *loaded);

/* Replaces what has been mapped of the file with a copy. */
bool ct_elf_detach(const CtElf *elf, uint64_t bias);
