#include "analysis/query/parallel_query.h"

/* The keys that never part a thread's work from its waiting. */
static const CtKeySet WHOLE_KEYS =
    CT_KEY_BIT(CT_KEY_THREAD) | CT_KEY_BIT(CT_KEY_TID) | CT_KEY_BIT(CT_KEY_PROCESS) | CT_KEY_BIT(CT_KEY_PID) |
    CT_KEY_BIT(CT_KEY_RANK) | CT_KEY_BIT(CT_KEY_HOST) | CT_KEY_BIT(CT_KEY_RESULT) |
    CT_KEY_BIT(CT_KEY_REGION) | CT_KEY_BIT(CT_KEY_TOTAL) | CT_KEY_BIT(CT_KEY_START) | CT_KEY_BIT(CT_KEY_END);

static void pass_on(const CtPoint *point, const CtRow *row, const CtColumn *column, void *parallel)
{
    CtWaitPoint own = {.value = point->value, .key = &point->key, .position = &point->position};
    ct_parallel_analysis_add(parallel, own, point->result_index, row, column);
}

static CtParallelScope scope_of(const CtQuery *query, const CtKeyList *keys, const CtFilter *filter)
{
    CtParallelScope scope = {.selection_is_whole = !(ct_filter_keys(filter) & ~WHOLE_KEYS) &&
                                                   !query->callers && !query->within};
    scope.rows_are_whole = scope.selection_is_whole;
    for (unsigned i = 0; i < keys->count; i++) {
        scope.rows_are_of_code |= ct_needs(ct_key_need(keys->keys[i]), CT_NEED_CODE);
        scope.rows_are_whole &= (CT_KEY_BIT(keys->keys[i]) & WHOLE_KEYS) != 0;
    }
    return scope;
}

CtParallelAnalysis *ct_query_observe_parallel(CtQuery *query, const CtKeyList *keys, const CtFilter *filter,
                                              CtResults *results, CtTable *table, CtQueryObserver *observer)
{
    CtParallelAnalysis *parallel =
        ct_parallel_analysis_new(query, results, scope_of(query, keys, filter), table);
    if (parallel && !query->observer) {
        *observer = (CtQueryObserver){pass_on, parallel, CT_WAIT_POINT_NEEDS};
        query->observer = observer;
    }
    return parallel;
}
