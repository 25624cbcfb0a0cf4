/* The --where and --under conditions of a query. */
#pragma once

#include "analysis/query/keys.h"
#include "analysis/query/name_match.h"
#include "analysis/query/under.h"

typedef struct CtFilter CtFilter;

/* `table` keeps the labels, and must outlive the filter. */
CtFilter *ct_filter_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error);
void ct_filter_free(CtFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtFilter, ct_filter_free)

/* CtNeed bits. */
unsigned ct_filter_needs(const CtFilter *filter);

/* A bit for each key that has a condition. */
CtKeySet ct_filter_keys(const CtFilter *filter);

/* Whether, for every key with a condition, it has one of the values asked for and none of those refused. */
bool ct_filter_accepts(CtFilter *filter, const CtPoint *point);

/* The same for the conditions on rank, host and result alone. */
bool ct_filter_accepts_run(CtFilter *filter, const CtPoint *point);

/* The same, but the run must also have a thread that meets the conditions on threads and processes. */
bool ct_filter_accepts_rank(CtFilter *filter, const CtPoint *point);

/* NULL if there is no such condition. */
const CtUnder *ct_filter_under(const CtFilter *filter);

/* Adds a note, with the nearest values seen, for each condition that has matched nothing. */
void ct_filter_add_notes(const CtFilter *filter, GPtrArray *notes);
