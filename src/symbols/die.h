/* What one entry of DWARF says of itself. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    CT_NESTING_LIMIT = 64, /* of scopes and of references, which damaged DWARF can make circular */
};

/* The entry that stands where `die` was declared. */
Dwarf_Die ct_die_declaration(Dwarf_Die *die);

/* An attribute, also from the entries that `die` completes; or NULL, 0 or false. */
const char *ct_die_string(Dwarf_Die *die, unsigned attribute);
uint64_t ct_die_number(Dwarf_Die *die, unsigned attribute);
bool ct_die_flag(Dwarf_Die *die, unsigned attribute);

/* Its name as written, as linked, and the first of those that it has; or "". */
const char *ct_die_name(Dwarf_Die *die);
const char *ct_die_linkage_name(Dwarf_Die *die);
const char *ct_die_any_name(Dwarf_Die *die);

/* False for NULL. */
bool ct_die_is_function(Dwarf_Die *die);

/* Whether the compiler made it out of another function's statements: an OpenMP region, the body of a
 * coroutine, or that of a procedure with ENTRY statements. */
bool ct_die_is_part(Dwarf_Die *function);
bool ct_die_is_coroutine_body(Dwarf_Die *function);

/* Whether it is an operator(), as a lambda is. */
bool ct_die_is_call_operator(Dwarf_Die *function);

bool ct_die_is_fortran(Dwarf_Die *die);
bool ct_die_is_c(Dwarf_Die *die);
bool ct_die_is_cplusplus(Dwarf_Die *die);

/* False for NULL. */
bool ct_die_is_class(Dwarf_Die *die);

/* Whether it is the type of a lambda. */
bool ct_die_is_closure(Dwarf_Die *type);

/* Which of the lambdas in the function `scope` it is, or which of the classes of its name there, from 1. */
unsigned ct_die_local_number(Dwarf_Die *scope, Dwarf_Die *type);
