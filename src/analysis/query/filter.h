/* The --where conditions of a query. */
#pragma once

#include "analysis/query/keys.h"

#define CT_REGION_MARK " [omp region"

typedef struct CtFilter CtFilter;

/* `conditions` are "KEY=VALUE" and end with NULL, or are NULL. `table` keeps the labels, and must outlive
 * the filter. */
CtFilter *ct_filter_new(const char *const *conditions, CtTable *table, GError **error);
void ct_filter_free(CtFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtFilter, ct_filter_free)

/* CtNeed bits. */
unsigned ct_filter_needs(const CtFilter *filter);

/* A bit for each key that has a condition. */
CtKeySet ct_filter_keys(const CtFilter *filter);

/* Whether, for every key with a condition, one of its conditions holds. */
bool ct_filter_accepts(CtFilter *filter, const CtPoint *point);

/* The same for the conditions on rank, host and result alone. */
bool ct_filter_accepts_run(CtFilter *filter, const CtPoint *point);

/* The same, but the run must also have a thread that meets the conditions on threads and processes. */
bool ct_filter_accepts_rank(CtFilter *filter, const CtPoint *point);

/* Adds a note, with the nearest values seen, for each condition that has matched nothing. */
void ct_filter_add_notes(const CtFilter *filter, GPtrArray *notes);

/* Whether a user who types `typed` means the function `name`: the name itself, a pattern with `*`, or the
 * name without its module, namespace, parameters or file, or another name for a library's function. */
bool ct_function_name_matches(const char *typed, const char *name);
