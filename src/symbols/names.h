/* Turns the linker's names into the ones that programmers wrote. The caller frees each result. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Demangles C++ (without parameters), Rust and Fortran, and drops symbol versions. The copies and parts that
 * a compiler makes of a function get that function's name; its OpenMP regions get "NAME [omp region N]". */
char *ct_name_written(const char *symbol);

/* The same, except that a library's implementation of a public function gets that function's name. */
char *ct_name_readable(const char *symbol);

/* `base` with the same marks, such as for an OpenMP region, that ct_name_written would give `symbol`. */
char *ct_name_with_marks(const char *base, const char *symbol);

/* What follows the name of a C++ function, as in "(int, double) const"; or NULL. */
char *ct_name_parameters(const char *symbol);

/* Whether a compiler made it out of the body of an OpenMP construct. */
bool ct_name_is_region(const char *symbol);

/* Whether it is a function's version for vectors, as "_ZGVdN4v_exp" is. */
bool ct_name_is_simd_clone(const char *symbol);

/* gfortran puts the code of a procedure with ENTRY statements in "master.N.NAME". This gives NAME, or else
 * all of `symbol`, and is not to be freed. */
const char *ct_name_after_master(const char *symbol);

/* The symbol that "NAME.cold" was split from, or NULL if it is not such a part. */
char *ct_name_cold_parent(const char *symbol);
