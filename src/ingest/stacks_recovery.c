/* The live stack is read after the sample. By then the thread may have returned and come back through another
 * caller, and no number of reads can rule out a caller that comes seldom and briefly. So a read only proposes
 * a caller, and the code has to rule out the others:
 *
 * - While frames keep frame pointers, the kernel's own walk saw their callers at the time of the sample.
 * - A function that only one other function calls needs no read at all.
 * - Frames have known sizes, so a rival call can put the callee at this depth only if its own function can be
 *   at a certain depth, and so on up to a root such as `main`, whose depth has been seen. That tells the
 *   bottom of a recursion from its middle, however the depth varies.
 * - The outermost frames never return, and an OpenMP region is run only by the function that holds it.
 *
 * Two callers that can stand at the same depth cannot be told apart, and the stack is cut there. Only for a
 * function that is exported or called by pointer does any weight rest on the reads' agreeing. */
#include "ingest/stacks_recovery.h"

enum {
    /* How many reads must agree on the caller of a function whose callers cannot all be listed. */
    AGREEING_READS = 8,
    /* The search for a way to a depth gives up, and assumes that there is one, past these. */
    SEARCH_STEPS = 200000,
    SEARCH_DEPTH = 2048,
};

struct CtRecovery {
    CtUnwinder *unwinder;
    CtCallGraph *graph;
    const CtWitnesses *witnesses;
    GHashTable *reachable; /* CtActivation to bool */
    unsigned steps;
};

/* What has been established of one caller. */
typedef struct {
    CtSite *site;
    bool is_vague; /* the function is right, but the call may be another of its calls */
    uint64_t cfa;  /* or 0 */
} Caller;

CtRecovery *ct_recovery_new(CtUnwinder *unwinder, CtCallGraph *graph, const CtWitnesses *witnesses)
{
    CtRecovery *recovery = g_new(CtRecovery, 1);
    *recovery = (CtRecovery){unwinder, graph, witnesses,
                             g_hash_table_new_full(ct_activation_hash, ct_activation_equal, g_free, NULL)};
    return recovery;
}

void ct_recovery_free(CtRecovery *recovery)
{
    g_hash_table_unref(recovery->reachable);
    g_free(recovery);
}

static uint64_t declared_frame_size(const CtSite *site)
{
    return site->rule ? ct_unwind_rule_frame_size(site->rule) : 0;
}

/* Where a function keeps a frame pointer, the tables do not give its size. 0 if it is not known. */
static uint64_t frame_size(const CtRecovery *recovery, const CtSite *site)
{
    uint64_t size = declared_frame_size(site);
    const CtHabit *habit = size ? NULL : ct_witnesses_habit(recovery->witnesses, site->routine);
    return habit && !habit->frame_size_varies ? habit->frame_size : size;
}

/* A pointer could lead to an open function at any depth, so the search can end only at one whose depth is
 * fixed by its part in the program. Having always been seen at one depth is not enough: it may run briefly
 * at another. */
static bool stays_where_seen(const CtRecovery *recovery, const CtRoutine *routine)
{
    const CtHabit *habit = ct_witnesses_habit(recovery->witnesses, routine);
    return habit && (habit->is_root || (habit->cfa && ct_witnesses_is_trunk(recovery->witnesses, routine)));
}

static bool can_call_at(CtRecovery *recovery, const CtSite *site, uint64_t stack_pointer, unsigned depth);

static bool search_callers(CtRecovery *recovery, const CtActivation *callee, unsigned depth)
{
    const CtCallers *callers = ct_call_graph_callers(recovery->graph, callee->routine);
    CtActivation seen = {callee->routine, callee->cfa, callers->forker ? callee->routine : NULL};
    if (ct_witnesses_find(recovery->witnesses, &seen))
        return true;
    uint64_t base = ct_witnesses_base(recovery->witnesses);
    if (base && callee->cfa > base)
        return false;
    if (callers->is_open && !callers->is_main && !stays_where_seen(recovery, callee->routine))
        return true;
    for (size_t i = 0; i < callers->sites->len; i++)
        if (can_call_at(recovery, callers->sites->pdata[i], callee->cfa, depth + 1))
            return true;
    return false;
}

/* Whether the thread could make the call at `site` with this stack pointer. True if in doubt. */
static bool can_call_at(CtRecovery *recovery, const CtSite *site, uint64_t stack_pointer, unsigned depth)
{
    uint64_t top = ct_witnesses_top(recovery->witnesses);
    if (site->is_outermost)
        return !top || stack_pointer == top;
    uint64_t size = frame_size(recovery, site);
    if (!size || !site->routine || stack_pointer > top)
        return true;
    CtActivation activation = {site->routine, stack_pointer + size};
    if (activation.cfa > top)
        return false;

    void *known;
    if (g_hash_table_lookup_extended(recovery->reachable, &activation, NULL, &known))
        return known != NULL;
    if (depth > SEARCH_DEPTH || recovery->steps++ > SEARCH_STEPS)
        return true;
    bool reachable = search_callers(recovery, &activation, depth);
    g_hash_table_insert(recovery->reachable, g_memdup2(&activation, sizeof activation),
                        GINT_TO_POINTER(reachable));
    return reachable;
}

/* False if another function could have made one of the calls in `rivals` in the caller's stead. */
static bool rule_out(CtRecovery *recovery, const GPtrArray *rivals, uint64_t stack_pointer, Caller *caller)
{
    if (!rivals)
        return false;
    for (size_t i = 0; i < rivals->len; i++) {
        const CtSite *rival = rivals->pdata[i];
        if (rival == caller->site || !can_call_at(recovery, rival, stack_pointer, 0))
            continue;
        if (!rival->routine || rival->routine != caller->site->routine)
            return false;
        caller->is_vague = true;
        if (declared_frame_size(rival) != declared_frame_size(caller->site))
            caller->cfa = 0;
    }
    return true;
}

/* The calls in the caller's image that reach an open function in the way that the witnessed one does. */
static bool rule_out_alike(CtRecovery *recovery, uint64_t stack_pointer, Caller *caller)
{
    const CtRoutine *target = ct_call_graph_target(recovery->graph, caller->site);
    const GPtrArray *rivals = target
                                  ? ct_call_graph_callers(recovery->graph, target)->sites
                                  : ct_call_graph_pointer_calls(recovery->graph, caller->site->place.image);
    return rivals && rivals->len > 0 && rule_out(recovery, rivals, stack_pointer, caller);
}

static uint64_t caller_cfa(const CtSite *site, uint64_t callee_cfa, const CtWitness *witness)
{
    uint64_t size = declared_frame_size(site);
    if (size && callee_cfa)
        return callee_cfa + size;
    bool is_steady = witness && !witness->function_varies && !witness->caller_cfa_varies;
    return is_steady && witness->caller->routine == site->routine ? witness->caller_cfa : 0;
}

static bool find_sole_caller(const CtCallers *callers, const CtActivation *callee, const CtWitness *witness,
                             Caller *caller)
{
    if (callers->is_open)
        return false;
    CtSite *first = callers->sites->pdata[0];
    *caller = (Caller){first, callers->sites->len > 1, caller_cfa(first, callee->cfa, witness)};
    for (size_t i = 1; i < callers->sites->len; i++) {
        const CtSite *site = callers->sites->pdata[i];
        if (!site->routine || site->routine != first->routine)
            return false;
        if (declared_frame_size(site) != declared_frame_size(first))
            caller->cfa = 0;
    }
    return true;
}

/* `linked` is the caller that the kernel found, or NULL. */
static bool find_caller(CtRecovery *recovery, const CtActivation *callee, CtSite *linked, Caller *caller)
{
    const CtCallers *callers = ct_call_graph_callers(recovery->graph, callee->routine);
    const CtWitness *witness = ct_witnesses_find(recovery->witnesses, callee);
    if (linked) {
        *caller = (Caller){linked, .cfa = caller_cfa(linked, callee->cfa, witness)};
        return callers->is_open || g_ptr_array_find(callers->sites, linked, NULL);
    }
    if (find_sole_caller(callers, callee, witness, caller))
        return true;
    if (!witness || witness->function_varies)
        return false;
    *caller =
        (Caller){witness->caller, witness->site_varies, caller_cfa(witness->caller, callee->cfa, witness)};
    if (callee->region) {
        const CtCallers *region = ct_call_graph_callers(recovery->graph, callee->region);
        caller->is_vague |= caller->site->routine == region->forker && region->forks->len > 1;
        return true;
    }
    if (witness->is_settled && callers->is_open)
        return true;
    if (!rule_out(recovery, callers->sites, callee->cfa, caller))
        return false;
    return !callers->is_open ||
           (witness->reads >= AGREEING_READS && rule_out_alike(recovery, callee->cfa, caller));
}

/* Moves `callee` up to a frame in `routine`. */
static void enter(CtRecovery *recovery, const CtRoutine *routine, uint64_t cfa, CtActivation *callee)
{
    if (callee->region && routine == ct_call_graph_callers(recovery->graph, callee->region)->forker)
        callee->region = NULL;
    if (!callee->region && ct_call_graph_callers(recovery->graph, routine)->forker)
        callee->region = routine;
    const CtHabit *habit = cfa ? NULL : ct_witnesses_habit(recovery->witnesses, routine);
    callee->routine = routine;
    callee->cfa = habit && habit->is_root ? habit->cfa : cfa;
}

/* A program may be gone before its stack is ever read. Only the C library's start-up lies above `main`. */
static bool is_program_start(CtRecovery *recovery, const CtRoutine *routine)
{
    const CtCallers *callers = ct_call_graph_callers(recovery->graph, routine);
    return callers->is_main && callers->sites->len == 0;
}

CtStackEnd ct_recovery_extend(CtRecovery *recovery, const CtCut *cut, GPtrArray *sites)
{
    Caller caller = {.site = cut->site, .cfa = cut->cfa};
    CtActivation callee = {0};
    while (!caller.site->is_outermost) {
        if (sites->len >= CT_MAX_STACK_DEPTH)
            return CT_STACK_TOO_DEEP;
        if (!caller.site->routine)
            return CT_STACK_BEYOND_COPY;
        enter(recovery, caller.site->routine, caller.cfa, &callee);
        CtSite *linked = sites->len < cut->linked->len ? cut->linked->pdata[sites->len] : NULL;
        if (!find_caller(recovery, &callee, linked, &caller))
            return is_program_start(recovery, callee.routine) ? CT_STACK_COMPLETE : CT_STACK_BEYOND_COPY;
        const CtRoutine *routine = caller.site->routine;
        g_ptr_array_add(sites, caller.is_vague
                                   ? ct_unwinder_site(recovery->unwinder,
                                                      &(CtPlace){routine->image, routine->symbol.start})
                                   : caller.site);
    }
    return CT_STACK_COMPLETE;
}
