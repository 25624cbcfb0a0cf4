/* What each instruction cost, kept while a query by loop runs so that one pass gives both its table and the
 * findings. */
#pragma once

#include "analysis/loops/routines.h"
#include "analysis/query.h"
#include "analysis/query/filter.h"

/* Costs are kept both ways, since only the finished table shows which can be trusted. */
typedef enum {
    CT_COST_INSTRUCTIONS,
    CT_COST_TIME, /* the first sampled event */
    CT_COST_COUNT,
} CtCostKind;

typedef struct {
    int instruction;
    int first, last; /* of its block */
    CtRoutineKind kind;
    const char *name;            /* of what it calls, without "@plt" */
    double costs[CT_COST_COUNT]; /* of the routine, under this call */
    double calls;                /* or without exact counts, a weight */
} CtRoutineCall;

/* One function, summed over the runs of the same build of it. */
typedef struct {
    guint result; /* with `id`, where its code is */
    CtId id;
    double *costs[CT_COST_COUNT]; /* by instruction */
    GArray *calls;                /* CtRoutineCall, or NULL */
    const CtRow **rows; /* of the code outside its loops, and then of each loop; NULL where none was chosen */
    int row_count;
    CtRoutineKind serves;
    bool may_be_memcpy;
} CtFunctionProfile;

typedef struct CtLoopProfile CtLoopProfile;

/* `code_filter` chooses the rows, and must outlive the profile. What they call is kept whatever it says. */
CtLoopProfile *ct_loop_profile_new(guint result_count, CtFilter *code_filter);
void ct_loop_profile_free(CtLoopProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtLoopProfile, ct_loop_profile_free)

/* For the query. It belongs to the profile. */
const CtQueryObserver *ct_loop_profile_observer(CtLoopProfile *profile);

/* After the query, once. Shares out among their calls what the routines cost where no stack said whose it
 * was, and gives every CtFunctionProfile, which belong to the profile. */
const GPtrArray *ct_loop_profile_finish(CtLoopProfile *profile);

/* The costs of the code that the filter accepted, by CtCostKind. */
const double *ct_loop_profile_chosen(const CtLoopProfile *profile);

/* The name of the event behind CT_COST_TIME, or NULL. */
const char *ct_loop_profile_clock(const CtLoopProfile *profile);

/* How often an instruction in the block from `first` to `last` ran. Without exact counts it is the block's
 * mean cost, which only compares with others. */
double ct_profile_runs(const CtFunctionProfile *function, int instruction, int first, int last);
