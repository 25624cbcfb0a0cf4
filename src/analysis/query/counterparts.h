/* What one result's modules, files and threads are called in another, of a program that was rebuilt. */
#pragma once

#include "analysis/query/keys.h"

typedef struct CtCounterparts CtCounterparts;

/* Adds a note for each module that it pairs with one of another name. */
CtCounterparts *ct_counterparts_new(const CtResult *before, const CtResult *after, GPtrArray *notes);
void ct_counterparts_free(CtCounterparts *counterparts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCounterparts, ct_counterparts_free)

/* Changes a row's labels, one for each key, to those that it goes by in both results. Text is kept in
 * `table`. */
void ct_counterparts_rename(const CtCounterparts *counterparts, const CtKeyList *keys, CtTable *table,
                            CtLabel *labels);
