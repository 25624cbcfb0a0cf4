/* C++ and Rust names run to hundreds of characters, nearly all of them template arguments. Text shows a brief
 * form, and whatever takes a name takes that form too. The caller frees what is returned. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* "std::map<…>::find". */
char *ct_name_without_arguments(const char *name);

/* The length without what may follow a name: parameters, as in "f(int) const", and marks in square brackets.
 */
size_t ct_name_stem_length(const char *name);

/* The name itself if it is short; otherwise with as many levels of template arguments as there is room for.
 */
char *ct_name_brief(const char *name);

/* Whether something has been left out of `typed`, as "…" or "..." shows. */
bool ct_name_is_elided(const char *typed);

/* Whether `typed` is one of those forms of `name`, or the start of one that ends in an ellipsis. */
bool ct_name_elides(const char *typed, const char *name);
