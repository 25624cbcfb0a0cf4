/* Decides which function a user means, and finds the code that holds it. */
#pragma once

#include "analysis/query.h"

typedef struct {
    char *name;        /* as the results spell it */
    GHashTable *hosts; /* the names of the real functions with its code: itself, and any that inlined it */
    CtId function;     /* one of them */
} CtFunctionChoice;

/* `typed` may leave out a module or namespace and differ in letter case, if only one function fits. NULL
 * takes the query's hottest that has code. What the user should know of the choice is added to `notes`. */
bool ct_function_choose(const CtQuery *query, CtResults *results, const char *typed, GPtrArray *notes,
                        CtFunctionChoice *choice, GError **error);

/* Whether `name` is the function itself or one of its OpenMP regions. A name without parameters or a
 * file includes all that have them. */
bool ct_function_includes(const char *function, const char *name);

void ct_function_choice_clear(CtFunctionChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtFunctionChoice, ct_function_choice_clear)
