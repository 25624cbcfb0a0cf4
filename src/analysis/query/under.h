/* The --under condition of a query: that one of some functions is on the stack, inlined or not.
 *
 * The stack of an OpenMP worker does not hold the callers of its parallel region, but that of the thread
 * which started the region does. So a region that this thread ran only under the functions counts on every
 * thread. */
#pragma once

#include "analysis/query.h"
#include "analysis/query/walk.h"

typedef struct CtUnder CtUnder;

/* NULL if the query has no such condition. Its names must outlive it, and all points must be of `results`. */
CtUnder *ct_under_new(const CtQuery *query, CtResults *results);
void ct_under_free(CtUnder *under);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtUnder, ct_under_free)

/* The point needs CT_NEED_STACK. */
bool ct_under_accepts(CtUnder *under, const CtPoint *point);

/* Whether some entries of that function's loops have been refused. */
bool ct_under_has_refused(const CtUnder *under, CtId function);

/* Refuses results that have no call stacks, if the query has the condition. */
bool ct_under_check_results(const CtQuery *query, CtResults *results, GError **error);

/* After the last point: refuses a name that no stack held. */
bool ct_under_check_names(const CtUnder *under, GError **error);

/* Says how much was refused only because its stack is not whole. */
void ct_under_add_notes(const CtUnder *under, GPtrArray *notes);
