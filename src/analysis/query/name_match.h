/* Matches what a user types with the names of functions and files. */
#pragma once

#include <stdbool.h>

#define CT_REGION_MARK " [omp region"

/* The whole text, or what follows some `separator` in it. */
bool ct_tail_matches(const char *typed, const char *text, const char *separator);

/* Whether a user who types `typed` means the function `name`: the name itself, a pattern with `*`, or the
 * name without its module, namespace, parameters or file, or another name for a library's function. */
bool ct_function_name_matches(const char *typed, const char *name);
