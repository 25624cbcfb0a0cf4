/* Tells apart the functions of one module that share a name: by their parameters, as in "mix(double)", and
 * then by their place, as in "solve [ocean.c]". All of the module's functions count, not only those that were
 * hit, so the names are the same in every run. */
#pragma once

#include "symbols/symtab.h"

/* It owns its strings, and any may be NULL. */
typedef struct {
    char *name;
    char *parameters;
    char *file;
    char *position; /* within the file: ":12" */
    bool is_in_header;
    bool is_global;
    bool is_fortran;
} CtNamesake;

void ct_namesake_clear(CtNamesake *namesake);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtNamesake, ct_namesake_clear)

/* An array of CtNamesake, which clears them. */
GArray *ct_namesakes_new(void);

/* `name`, and what tells `function` from those `namesakes` that are other functions. The caller frees it. */
char *ct_namesakes_qualify(const GArray *namesakes, const CtNamesake *function, const char *name);

/* The same for code without DWARF. The table is made from a module's CtSymtabEntry array, which must outlive
 * it. Free it with g_free. */
typedef struct CtSymbolsByName CtSymbolsByName;
CtSymbolsByName *ct_namesakes_among_symbols(const GArray *symbols);
char *ct_namesakes_qualify_symbol(const CtSymbolsByName *table, const CtSymtabEntry *symbol,
                                  const char *name);
