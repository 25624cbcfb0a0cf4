/* Symbols by address, one for each address: among aliases, the name that users know. */
#pragma once

#include "symbols/binary.h"

typedef struct {
    CtRange range; /* of size 0 if the symbol does not say */
    const char *name;
    uint8_t binding;
    bool is_resolver;    /* an ifunc: its code chooses the function that bears the name */
    uint32_t file_index; /* in the symbol table */
    const char *file;    /* the source of a private symbol, or NULL */
} CtSymtabEntry;

typedef enum {
    CT_SYMTAB_CODE,
    CT_SYMTAB_DATA,
    CT_SYMTAB_THREAD_LOCAL, /* by offset in the thread-local block */
    CT_SYMTAB_KIND_COUNT,
} CtSymtabKind;

/* The sorted entries of `binary` and of `debug`, which may be NULL. The names belong to those files. */
GArray *ct_symtab_from_elf(CtBinary *binary, const CtBinary *debug, CtSymtabKind kind);

/* From the address of each "NAME.cold" to that of NAME, both as pointers. Among private symbols that share
 * the name, it is the one from the same source file. */
GHashTable *ct_symtab_cold_parents(const CtBinary *holder);

/* Which of two names for one address is better: `malloc` over `__libc_malloc`, `exp` over `expf64`. */
bool ct_symtab_is_better(const CtSymtabEntry *a, const CtSymtabEntry *b);
