/* What enters a block is the runs of its first instruction, and what leaves it is those of its last. So each
 * edge joins two sides, an exit and an entrance, and each side's count is the sum of its edges. Give each
 * side a factor, such that the two of an edge add up to 1 if it is chosen and to 0 if not. Then the sides'
 * counts times their factors add up to the chosen edges. One factor fixes all those that edges connect it
 * with, and if two ways round disagree, no such sum exists: different traffic would give the same counts.
 *
 * Blocks that never ran are left out, which cuts many of those ways round. */
#include "analysis/code/edge_sums.h"

enum {
    /* The sides of one sum, which bounds the work. */
    SIDE_LIMIT = 4096,
};

typedef struct {
    int block;
    bool is_exit;
    int factor;
} Side;

typedef struct {
    const CtFlowGraph *graph;
    const double *runs;
    CtEdgeTest *is_chosen;
    const void *data;
    GArray *sides;
    GHashTable *places; /* of the sides, from 1 */
} Solver;

static int instruction_of(const Solver *solver, const Side *side)
{
    const CtBasicBlock *block = &solver->graph->blocks[side->block];
    return side->is_exit ? block->last : block->first;
}

static void *key_of(const Side *side)
{
    return GINT_TO_POINTER(2 * side->block + side->is_exit);
}

/* False if it already has another factor. */
static bool add_side(Solver *solver, Side side)
{
    if (solver->runs[instruction_of(solver, &side)] == 0)
        return true;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(solver->places, key_of(&side)));
    if (place)
        return g_array_index(solver->sides, Side, place - 1).factor == side.factor;
    g_array_append_val(solver->sides, side);
    g_hash_table_insert(solver->places, key_of(&side), GUINT_TO_POINTER(solver->sides->len));
    return solver->sides->len < SIDE_LIMIT;
}

/* Adds all that is connected with the sides from `first` on. */
static bool spread(Solver *solver, guint first)
{
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(int));
    for (guint i = first; i < solver->sides->len; i++) {
        Side side = g_array_index(solver->sides, Side, i);
        (side.is_exit ? ct_flow_successors : ct_flow_predecessors)(solver->graph, side.block, others);
        for (guint n = 0; n < others->len; n++) {
            int other = g_array_index(others, int, n);
            int sum = side.is_exit ? solver->is_chosen(side.block, other, solver->data)
                                   : solver->is_chosen(other, side.block, solver->data);
            if (!add_side(solver, (Side){other, !side.is_exit, sum - side.factor}))
                return false;
        }
    }
    return true;
}

/* A side with an edge to or from elsewhere has no choice of factor. False if it has none. */
static bool find_fixed_factor(const Solver *solver, const Side *side, int *factor)
{
    const CtCode *code = solver->graph->code;
    int index = instruction_of(solver, side);
    *factor = !side->is_exit && side->block == 0 && solver->is_chosen(CT_CODE_NOWHERE, 0, solver->data);
    if (!side->is_exit)
        return side->block == 0;
    return code->instructions[index].flow == CT_FLOW_BRANCH && ct_flow_target(code, index) == CT_CODE_NOWHERE;
}

/* Whether the side's count is that of a chosen edge, whatever else happened. */
static bool is_plain(const Solver *solver, const Side *side)
{
    CtFlow flow = solver->graph->code->instructions[instruction_of(solver, side)].flow;
    return side->factor == 1 && side->is_exit && (flow == CT_FLOW_NEXT || flow == CT_FLOW_JUMP);
}

/* The graph lacks some edges, such as those of jump tables, exceptions and longjmp. If they were taken, the
 * exits and entrances do not balance. */
static bool settle(Solver *solver, guint first, GArray *terms)
{
    Side *start = &g_array_index(solver->sides, Side, first), *end = start + (solver->sides->len - first);
    bool is_open = false;
    int shift = 0;
    double balance = 0;
    for (const Side *side = start; side < end; side++) {
        int sign = side->is_exit ? 1 : -1, fixed;
        balance += sign * solver->runs[instruction_of(solver, side)];
        if (!find_fixed_factor(solver, side, &fixed))
            continue;
        if (is_open && shift != sign * (fixed - side->factor))
            return false;
        is_open = true;
        shift = sign * (fixed - side->factor);
    }
    bool needs_balance = solver->graph->computed_jumps->len > 0, has_terms = false;
    for (Side *side = start; side < end; side++) {
        side->factor += side->is_exit ? shift : -shift;
        if (side->factor == 0)
            continue;
        has_terms = true;
        needs_balance |= !is_plain(solver, side);
        g_array_append_vals(terms, &(CtRunTerm){instruction_of(solver, side), side->factor}, 1);
    }
    return is_open || balance == 0 || (has_terms && !needs_balance);
}

bool ct_edge_sum(const CtFlowGraph *graph, const double *runs, const GArray *targets, CtEdgeTest *is_chosen,
                 const void *data, GArray *terms)
{
    g_autoptr(GArray) sides = g_array_new(false, false, sizeof(Side));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    Solver solver = {graph, runs, is_chosen, data, sides, places};
    for (guint i = 0; i < targets->len; i++) {
        Side entrance = {g_array_index(targets, int, i)};
        guint first = sides->len;
        if (runs[instruction_of(&solver, &entrance)] == 0 || g_hash_table_contains(places, key_of(&entrance)))
            continue;
        if (!add_side(&solver, entrance) || !spread(&solver, first) || !settle(&solver, first, terms))
            return false;
    }
    return true;
}
