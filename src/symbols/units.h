/* Finds functions in DWARF, reading only the compilation units that are asked about. */
#pragma once

#include "symbols/binary.h"
#include "symbols/die.h"
#include "symbols/line_table.h"
#include "symbols/split_dwarf.h"

typedef struct CtUnits CtUnits;

/* `dwarf`, the `binary` that holds it and what `search` points to must outlive it. */
CtUnits *ct_units_new(const CtBinary *binary, Dwarf *dwarf, const CtSplitSearch *search);
void ct_units_free(CtUnits *units);

/* A note on the split DWARF that was needed and could not be had, or NULL. */
const char *ct_units_problem(const CtUnits *units);

/* The unit whose code includes `address`: the one with the line table, if the DWARF is split. */
bool ct_units_find(CtUnits *units, uint64_t address, Dwarf_Die *unit);

/* It lasts as long as `units`. */
CtLineTable *ct_units_line_table(CtUnits *units, Dwarf_Die *unit);

/* The function of `unit` whose code includes `address`. */
bool ct_units_find_function(CtUnits *units, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function);

/* The path of a file in the line table of `unit`, or of the one where `die` was declared; or NULL. It is
 * absolute unless the compiler was told to leave it relative. The caller frees it. */
char *ct_units_file(CtUnits *units, Dwarf_Die *unit, uint64_t number);
char *ct_units_declaring_file(CtUnits *units, Dwarf_Die *die);

/* The function, class, namespace or module that `die` was declared in, or NULL. `units` owns it. */
Dwarf_Die *ct_units_scope(CtUnits *units, Dwarf_Die *die);

/* The caller frees these arrays. They hold a CtRange for each piece of the code of `die`, a Dwarf_Die for
 * each unit, and a Dwarf_Die for each function that `unit` defines outside any other. */
GArray *ct_units_ranges(CtUnits *units, Dwarf_Die *die);
GArray *ct_units_all(CtUnits *units);
GArray *ct_unit_definitions(Dwarf_Die *unit);
