/* Spells a C++ function's parameters from DWARF, for gcc gives private functions no mangled name there. */
#pragma once

#include "symbols/units.h"

/* As the demangler would, as in "(double const*, long)". The caller frees it. */
char *ct_parameters_spell(CtUnits *units, Dwarf_Die *function);

/* Whether `function` has a `this` that points to something const. */
bool ct_parameters_have_const_this(Dwarf_Die *function);
