/* Turns the linker's names into the ones that programmers wrote. The caller frees each result. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Demangles C++ (without parameters), Rust and Fortran, and drops symbol versions. The copies and parts that
 * a compiler makes of a function get that function's name; its OpenMP regions get "NAME [omp region N]". */
char *ct_name_readable(const char *symbol);

/* `base` with the same marks, such as for an OpenMP region, that ct_name_readable would give `symbol`. */
char *ct_name_with_marks(const char *base, const char *symbol);

/* Whether a compiler made it out of the body of an OpenMP construct. */
bool ct_name_is_region(const char *symbol);

/* The symbol that "NAME.cold" was split from, or NULL if it is not such a part. */
char *ct_name_cold_parent(const char *symbol);
