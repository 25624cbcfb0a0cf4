/* An ELF file held in memory, with no descriptor: an executable, a library or a debug file. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "isa/instruction.h"
#include "symbols/ranges.h"
#include "symbols/user.h"

typedef struct {
    CtRange range;
    const char *name;
    bool executable;
    uint64_t entry_size;
    uint64_t alignment;
} CtSection;

typedef struct {
    GBytes *bytes;
    Elf *elf;
    CtArch arch;
    char *build_id; /* hex, or "" */
    struct stat status;
    bool is_mapped;    /* so that writing to the file would change `bytes` */
    GArray *segments;  /* GElf_Phdr of each PT_LOAD */
    uint64_t tls_size; /* of the thread-local block, with its padding */
    GArray *sections;  /* CtSection of those that are loaded; built by ct_binary_section_at */
    GPtrArray *inflated;
} CtBinary;

/* Takes `bytes`, which must be writable. NULL if they are not ELF. */
CtBinary *ct_binary_new(GBytes *bytes);

/* As ct_file_open. NULL with errno set on failure: ENOEXEC if the file is not ELF. */
CtBinary *ct_binary_open(const char *root, const char *path);
CtBinary *ct_binary_open_as(const CtUser *user, const char *root, const char *path);
void ct_binary_free(CtBinary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtBinary, ct_binary_free)

/* The caller frees it. */
char *ct_build_id_text(const uint8_t *id, size_t size);

/* The section of that name if it has contents here, or NULL. */
Elf_Scn *ct_binary_section(const CtBinary *binary, const char *name, GElf_Shdr *header);
const CtSection *ct_binary_section_at(CtBinary *binary, uint64_t address);

/* The address that the byte at `offset` in the file is loaded at. */
bool ct_binary_address_of(const CtBinary *binary, uint64_t offset, uint64_t *address);

/* The bytes from `address` to the end of their segment, or NULL. */
const uint8_t *ct_binary_bytes(const CtBinary *binary, uint64_t address, size_t *size);

/* Lets what has been read of the segments leave memory. Pointers into them stay valid. */
void ct_binary_release_segments(const CtBinary *binary);

/* .debug_SUBJECT, or .zdebug_SUBJECT as older tools name a packed one; or NULL. */
Elf_Scn *ct_binary_debug_section(const CtBinary *binary, const char *subject);
bool ct_binary_has_dwarf(const CtBinary *binary);

/* The bytes that ct_binary_begin_dwarf would allocate for compressed sections. */
size_t ct_binary_inflated_size(const CtBinary *binary);

/* Opens the DWARF that tells of functions, lines and frames, or gives NULL. Call it once; the caller ends it.
 * It hides .gnu_debugaltlink, so that libdw does not go and open the file named there. */
Dwarf *ct_binary_begin_dwarf(CtBinary *binary);
