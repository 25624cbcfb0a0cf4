/* Finds functions in DWARF, reading only the compilation units that are asked about. */
#pragma once

#include "symbols/binary.h"
#include "symbols/line_table.h"

typedef struct CtUnits CtUnits;

/* `dwarf`, the `binary` that holds it and the `rights` to its .dwo files must outlive it. */
CtUnits *ct_units_new(const CtBinary *binary, Dwarf *dwarf, CtRights *rights);
void ct_units_free(CtUnits *units);

/* The unit whose code includes `address`: the one with the line table, if the DWARF is split. */
bool ct_units_find(CtUnits *units, uint64_t address, Dwarf_Die *unit);

/* It lasts as long as `units`. */
const CtLineTable *ct_units_line_table(CtUnits *units, Dwarf_Die *unit);

/* The function of `unit` whose code includes `address`. */
bool ct_units_find_function(CtUnits *units, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function);

/* The name of a function or inlined call as it was written, or NULL. `symbol` is the linker's name for it, if
 * it has one. The caller frees the result. */
char *ct_units_name(CtUnits *units, Dwarf_Die *function, const char *symbol);

/* A string attribute, also from the entries that `die` completes; or NULL. */
const char *ct_die_string(Dwarf_Die *die, unsigned attribute);
