/* Names the functions and inlined calls in DWARF as their author would: one name for each function of the
 * source, whatever copies and parts the compiler made of it, and never one name for two. */
#pragma once

#include "symbols/units.h"

typedef struct CtNamer CtNamer;

/* `units` must outlive it. */
CtNamer *ct_namer_new(CtUnits *units);
void ct_namer_free(CtNamer *namer);

/* NULL if it has no name. `symbol` is the linker's name for it, or NULL. The caller frees the result. */
char *ct_namer_name(CtNamer *namer, Dwarf_Die *function, const char *symbol);

/* Whether the compiler made it out of another function's statements: an OpenMP region, the body of a
 * coroutine, or that of a procedure with ENTRY statements. */
bool ct_die_is_part(Dwarf_Die *function);

/* Whether it is an operator(), as a lambda is. */
bool ct_die_is_call_operator(Dwarf_Die *function);

bool ct_die_is_fortran(Dwarf_Die *die);
