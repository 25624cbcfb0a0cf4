/* An interrupt is taken between instructions, and reports the one that was to run next. The time went to
 * the one that had just finished. So resolving a sample means listing every instruction that can have run
 * just before it:
 *
 *   - the one above, and the jumps that land here, from this function or from its cold part;
 *   - after a call, the returns of the callee, and of the functions that it jumps on to;
 *   - at a function's entry, the call that the top stack word points after, or, if that call went
 *     elsewhere, the jump that came on from there: a tail call or a PLT stub;
 *   - where nothing else leads, the function's computed jumps, since jump tables are not stored;
 *   - a `rep` instruction itself, which is interrupted part-way.
 *
 * Each is weighed by how often control came that way, times its cost. A way in that cannot be followed is a
 * candidate too, whose share stays where the sample landed. */
#include "analysis/code/skid.h"

#include "analysis/code/skid_weights.h"

enum {
    TAIL_CALL_DEPTH = 4,
    TAIL_CALLER_LIMIT = 16,
    NEGLIGIBLE_RATIO = 50,   /* a candidate this many times lighter than the heaviest is dropped */
    UNEXPLAINED_SAMPLES = 4, /* this many, after blocks with none, point to a jump table */
};

struct CtSkidModel {
    CtCodeCache *code;
    CtResult *result;
    const CtEvent *event;
    CtSkidWeights *weights;
    const CtLocation *landing; /* of the sample being resolved */
    GArray *shares;            /* CtSkidShare */
};

CtSkidModel *ct_skid_model_new(CtCodeCache *code, CtId event)
{
    CtSkidModel *model = g_new0(CtSkidModel, 1);
    model->code = code;
    model->result = ct_code_cache_result(code);
    model->event = ct_result_event(model->result, event);
    model->weights = ct_skid_weights_new(code, model->event);
    model->shares = g_array_new(false, false, sizeof(CtSkidShare));
    return model;
}

void ct_skid_model_free(CtSkidModel *model)
{
    if (!model)
        return;
    ct_skid_weights_free(model->weights);
    g_array_unref(model->shares);
    g_free(model);
}

void ct_skid_model_add(CtSkidModel *model, CtId location, uint64_t samples)
{
    ct_skid_weights_add(model->weights, location, samples);
}

static CtSkidShare *share_at(const CtSkidModel *model, unsigned index)
{
    return &g_array_index(model->shares, CtSkidShare, index);
}

static void stay(CtSkidModel *model, double weight, CtBlame blame)
{
    for (unsigned i = 0; i < model->shares->len; i++) {
        if (share_at(model, i)->blame == blame) {
            share_at(model, i)->weight += weight;
            return;
        }
    }
    CtSkidShare share = {model->landing->function, model->landing->address, weight, blame};
    g_array_append_val(model->shares, share);
}

/* One way for control to have come to the sample. */
typedef struct {
    double runs;
    CtBlame blame;
    CtFrameShift shift;
} Arrival;

static void offer(CtSkidModel *model, const CtFlowGraph *graph, int index, Arrival arrival)
{
    CtSkidShare share = {
        .function = graph->code->function,
        .address = graph->code->instructions[index].address,
        .weight = arrival.runs * ct_skid_weights_cost(model->weights, graph->code, index),
        .blame = arrival.blame,
        .shift = arrival.shift,
    };
    if (share.weight > 0)
        g_array_append_val(model->shares, share);
}

static void offer_jump(CtSkidModel *model, const CtFlowGraph *graph, int index, double part, CtBlame blame)
{
    double runs = part * ct_skid_weights_departures(model->weights, graph, index, true);
    offer(model, graph, index, (Arrival){runs, blame});
}

/* The code that a direct jump or call goes to, or NULL if that is not known. */
static const CtFlowGraph *destination(CtSkidModel *model, const CtFlowGraph *graph, int index)
{
    const CtInstruction *instruction = &graph->code->instructions[index];
    if (instruction->operand_kind != CT_OPERAND_TARGET)
        return NULL;
    CtId function = ct_code_function_at(model->code, graph->code->function, instruction->operand);
    const CtFlowGraph *found = function ? ct_code_graph(model->code, function) : NULL;
    return found && found->code->count > 0 ? found : NULL;
}

static CtFunctionKind kind_of(const CtSkidModel *model, const CtFlowGraph *graph)
{
    return ct_result_function(model->result, graph->code->function)->kind;
}

static double total_departures(CtSkidModel *model, const CtFlowGraph *graph, const GArray *indices)
{
    double total = 0;
    for (unsigned i = 0; i < indices->len; i++)
        total += ct_skid_weights_departures(model->weights, graph, g_array_index(indices, int, i), true);
    return total;
}

/* As opposed to a jump between a function and its cold part. */
static bool ends_call(CtSkidModel *model, const CtFlowGraph *graph, int exit)
{
    const CtInstruction *instruction = &graph->code->instructions[exit];
    if (instruction->flow == CT_FLOW_RETURN)
        return true;
    CtId id = ct_code_function_at(model->code, graph->code->function, instruction->operand);
    const CtFunction *next = ct_result_function(model->result, id);
    return id ? next->start == instruction->operand && next->kind != CT_FUNCTION_FRAGMENT
              : instruction->flow == CT_FLOW_JUMP;
}

/* Divides `runs` calls of `callee`, which may be NULL, among the instructions that returned from them. Tail
 * calls are followed while they carry at least `least` runs, which keeps the search small. */
static void offer_returns(CtSkidModel *model, const CtFlowGraph *callee, double runs, double least, int depth)
{
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(int));
    for (unsigned i = 0; callee && runs >= least && depth <= TAIL_CALL_DEPTH && i < callee->exits->len; i++)
        if (ends_call(model, callee, g_array_index(callee->exits, int, i)))
            g_array_append_val(ends, g_array_index(callee->exits, int, i));
    if (!callee || kind_of(model, callee) == CT_FUNCTION_STUB || ends->len == 0) {
        bool never_returns = callee && callee->exits->len == 0 && callee->computed_jumps->len == 0;
        if (!never_returns)
            stay(model, runs, CT_BLAME_UNKNOWN);
        return;
    }
    double total = total_departures(model, callee, ends);
    for (unsigned i = 0; i < ends->len; i++) {
        int exit = g_array_index(ends, int, i);
        double part = runs * ct_skid_weights_departures(model->weights, callee, exit, true) / total;
        if (callee->code->instructions[exit].flow == CT_FLOW_RETURN)
            offer(model, callee, exit, (Arrival){part, CT_BLAME_CERTAIN, CT_SHIFT_TO_CALLEE});
        else
            offer_returns(model, destination(model, callee, exit), part, least, depth + 1);
    }
}

/* Offers the direct jumps from another function to the sample, and says whether there are any. */
static bool offer_jumps_from(CtSkidModel *model, const CtFlowGraph *from)
{
    if (ct_result_function(model->result, from->code->function)->module !=
        ct_result_function(model->result, model->landing->function)->module)
        return false;
    bool found = false;
    for (unsigned i = 0; i < from->exits->len; i++) {
        int exit = g_array_index(from->exits, int, i);
        const CtInstruction *instruction = &from->code->instructions[exit];
        if (instruction->operand_kind == CT_OPERAND_TARGET &&
            instruction->operand == model->landing->address) {
            offer_jump(model, from, exit, 1, CT_BLAME_CERTAIN);
            found = true;
        }
    }
    return found;
}

static void offer_computed_jumps(CtSkidModel *model, const CtFlowGraph *graph, double runs)
{
    double total = total_departures(model, graph, graph->computed_jumps);
    for (unsigned i = 0; i < graph->computed_jumps->len; i++)
        offer_jump(model, graph, g_array_index(graph->computed_jumps, int, i), runs / total, CT_BLAME_LIKELY);
}

/* Follows tail calls from `first`, nearest first, looking for direct jumps to the sample. */
static bool offer_tail_calls(CtSkidModel *model, const CtFlowGraph *first)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_ptr_array_add(found, (void *)first);
    for (unsigned f = 0; f < found->len; f++) {
        const CtFlowGraph *from = found->pdata[f];
        if (offer_jumps_from(model, from))
            return true;
        for (unsigned i = 0; found->len < TAIL_CALLER_LIMIT && i < from->exits->len; i++) {
            const CtFlowGraph *next = destination(model, from, g_array_index(from->exits, int, i));
            if (next && !g_ptr_array_find(found, next, NULL))
                g_ptr_array_add(found, (void *)next);
        }
    }
    return false;
}

/* The sample is at a function's first instruction. */
static void offer_entry(CtSkidModel *model, const CtFlowGraph *entered, CtId origin)
{
    const CtLocation *position = ct_result_location(model->result, origin);
    const CtFlowGraph *caller = ct_code_graph(model->code, position->function);
    int call = ct_code_containing(caller->code, position->address);
    if (call == CT_CODE_NOWHERE || caller->code->instructions[call].flow != CT_FLOW_CALL) {
        stay(model, total_departures(model, entered, entered->exits) + G_MINFLOAT, CT_BLAME_UNKNOWN);
        return;
    }
    double runs = ct_skid_weights_runs(model->weights, caller, call);
    const CtInstruction *instruction = &caller->code->instructions[call];
    const CtFlowGraph *callee = destination(model, caller, call);
    if (instruction->operand_kind != CT_OPERAND_TARGET)
        offer(model, caller, call, (Arrival){runs, CT_BLAME_LIKELY, CT_SHIFT_TO_CALLER});
    else if (callee == entered)
        offer(model, caller, call, (Arrival){runs, CT_BLAME_CERTAIN, CT_SHIFT_TO_CALLER});
    else if (callee && offer_tail_calls(model, callee))
        return;
    else if (callee && callee->computed_jumps->len > 0)
        offer_computed_jumps(model, callee, runs);
    else
        stay(model, runs, CT_BLAME_UNKNOWN);
}

/* Offers the ways in that the function's own code shows. Returns the samples in the blocks they come from. */
static double offer_neighbours(CtSkidModel *model, const CtFlowGraph *graph, int index)
{
    double samples = 0;
    if (ct_flow_falls_into(graph, index)) {
        int above = index - 1;
        double runs = ct_skid_weights_departures(model->weights, graph, above, false);
        if (graph->code->instructions[above].flow == CT_FLOW_CALL)
            offer_returns(model, destination(model, graph, above), runs, runs / NEGLIGIBLE_RATIO, 1);
        else
            offer(model, graph, above, (Arrival){runs, CT_BLAME_CERTAIN});
        samples += ct_skid_weights_block_samples(model->weights, graph, above);
    }
    int count;
    const CtJump *jumps = ct_flow_jumps_to(graph, index, &count);
    for (int i = 0; i < count; i++) {
        offer_jump(model, graph, jumps[i].source, 1, CT_BLAME_CERTAIN);
        samples += ct_skid_weights_block_samples(model->weights, graph, jumps[i].source);
    }
    return samples;
}

static bool offer_relatives(CtSkidModel *model)
{
    const GArray *relatives = ct_code_relatives(model->code, model->landing->function);
    bool found = false;
    for (unsigned i = 0; relatives && i < relatives->len; i++) {
        CtId relative = g_array_index(relatives, CtId, i);
        if (ct_result_has_function(model->result, relative))
            found |= offer_jumps_from(model, ct_code_graph(model->code, relative));
    }
    return found;
}

static bool has_sampled_computed_jump(CtSkidModel *model, const CtFlowGraph *graph)
{
    for (unsigned i = 0; i < graph->computed_jumps->len; i++)
        if (ct_skid_weights_block_samples(model->weights, graph,
                                          g_array_index(graph->computed_jumps, int, i)) > 0)
            return true;
    return false;
}

static void offer_predecessors(CtSkidModel *model, const CtFlowGraph *graph, int index, CtId origin)
{
    double samples_before = offer_neighbours(model, graph, index);
    bool from_relative = offer_relatives(model);
    double runs = ct_skid_weights_runs(model->weights, graph, index);
    bool is_cold_part = kind_of(model, graph) == CT_FUNCTION_FRAGMENT || (from_relative && !origin);
    if (index == 0 && !is_cold_part) {
        offer_entry(model, graph, origin);
    } else if (!from_relative) {
        bool is_unexplained = samples_before == 0 &&
                              ct_skid_weights_samples(model->weights, graph, index) >= UNEXPLAINED_SAMPLES &&
                              has_sampled_computed_jump(model, graph);
        if (model->shares->len == 0 || is_unexplained)
            offer_computed_jumps(model, graph, runs);
    }
    if (graph->code->instructions[index].repeats)
        offer(model, graph, index, (Arrival){runs, CT_BLAME_REPEATING});
}

/* Drops the negligible candidates, and scales the rest to sum to 1. */
static void settle(CtSkidModel *model)
{
    unsigned count = model->shares->len, kept = 0;
    double heaviest = 0, total = 0;
    for (unsigned i = 0; i < count; i++)
        heaviest = MAX(heaviest, share_at(model, i)->weight);
    for (unsigned i = 0; i < count; i++) {
        CtSkidShare share = *share_at(model, i);
        if (share.weight * NEGLIGIBLE_RATIO < heaviest)
            continue;
        if (count > 1 && (share.blame == CT_BLAME_CERTAIN || share.blame == CT_BLAME_LIKELY))
            share.blame = CT_BLAME_SPLIT;
        total += share.weight;
        *share_at(model, kept++) = share;
    }
    g_array_set_size(model->shares, kept);
    for (unsigned i = 0; i < kept; i++)
        share_at(model, i)->weight /= total;
}

static void find_shares(CtSkidModel *model, CtId origin)
{
    if (model->event->skid == CT_SKID_NONE) {
        stay(model, 1, CT_BLAME_UNMOVED);
        return;
    }
    const CtFlowGraph *graph = ct_code_graph(model->code, model->landing->function);
    int index = ct_code_find(graph->code, model->landing->address);
    if (index != CT_CODE_NOWHERE)
        offer_predecessors(model, graph, index, origin);
    if (model->shares->len == 0)
        stay(model, 1, graph->code->count == 0 ? CT_BLAME_NO_CODE : CT_BLAME_UNKNOWN);
    settle(model);
}

const CtSkidShare *ct_skid_model_resolve(CtSkidModel *model, CtId location, CtId origin, size_t *count)
{
    model->landing = ct_result_location(model->result, location);
    g_array_set_size(model->shares, 0);
    find_shares(model, origin);
    *count = model->shares->len;
    return share_at(model, 0);
}
