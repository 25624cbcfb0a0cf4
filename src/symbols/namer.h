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
