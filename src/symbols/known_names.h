/* What data/names.ini knows of compilers and system libraries. Any thread may call. */
#pragma once

#include <stdbool.h>

/* The name by which a library's users call the function: "exp" for "__ieee754_exp_fma", and for most the name
 * itself. The caller frees it. */
char *ct_public_name(const char *name);

/* Whether both stand for one function of a library, as "memmove" and "__memcpy_avx_unaligned" do. */
bool ct_names_are_synonyms(const char *left, const char *right);

/* Whether a compiler puts `word` after a dot to name a copy or part of a function. */
bool ct_is_part_suffix(const char *word, bool after_mangled);

/* Of a compiler or the C library, or MPI. A system library is one of these, or any that a package installed.
 */
bool ct_is_runtime_library(const char *path);
bool ct_is_system_library(const char *path);
bool ct_is_system_header(const char *path);
