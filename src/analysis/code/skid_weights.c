/* A block that runs n times collects samples in proportion to n times the cost of its instructions, so its
 * samples over its cost estimate n. Costs are rough priors: they only have to tell a division from a jump. */
#include "analysis/code/skid_weights.h"

#include <string.h>

#include "isa/classify.h"

enum {
    COST_SIMPLE = 1,
    COST_LOAD = 3,
    COST_DIVISION = 15,
    COST_SYSTEM_CALL = 100,
    COST_REPEAT = 200,
    LOOP_PRIOR = 8, /* with no samples to go by, a branch backwards is taken this many times as often */
};

/* Credited to every block, so that one without samples is unlikely rather than impossible. */
static const double prior_samples = 0.1;

/* What an instruction's cost follows from. */
typedef enum {
    IS_CLASSIFIED = 1 << 0,
    IS_DECODED = 1 << 1,
    LOADS = 1 << 2,
    STORES = 1 << 3,
    CALLS_SYSTEM = 1 << 4,
    DIVIDES = 1 << 5,
} Trait;

typedef struct {
    GArray *locations; /* CtId of those with samples */
    double *samples;   /* for each instruction; NULL until needed */
    double *runs;      /* for each block; 0 until needed */
} FunctionWeights;

struct CtSkidWeights {
    CtResult *result;
    bool is_watchpoint;
    bool watches_reads;
    uint64_t *samples;          /* by location id */
    FunctionWeights *functions; /* by function id */
    GPtrArray *traits;          /* likewise, a byte for each instruction. They are kept for all ranks */
};

CtSkidWeights *ct_skid_weights_new(CtCodeCache *code, const CtEvent *event)
{
    CtSkidWeights *weights = g_new0(CtSkidWeights, 1);
    weights->result = ct_code_cache_result(code);
    /* As in "mem:0x601040/8:rw". */
    weights->is_watchpoint = g_str_has_prefix(event->encoding, "mem:");
    weights->watches_reads = !strstr(event->encoding, ":w");
    weights->samples = g_new0(uint64_t, ct_result_count(weights->result, CT_LOCATIONS) + 1);
    weights->functions = g_new0(FunctionWeights, ct_result_count(weights->result, CT_FUNCTIONS) + 1);
    GData **derived = ct_result_derived_from_code(weights->result);
    if (!(weights->traits = g_datalist_get_data(derived, "traits"))) {
        weights->traits = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_set_size(weights->traits, (int)ct_result_count(weights->result, CT_FUNCTIONS) + 1);
        g_datalist_set_data_full(derived, "traits", weights->traits, (GDestroyNotify)g_ptr_array_unref);
    }
    return weights;
}

void ct_skid_weights_free(CtSkidWeights *weights)
{
    for (CtId id = 0; id <= ct_result_count(weights->result, CT_FUNCTIONS); id++) {
        FunctionWeights *function = &weights->functions[id];
        g_clear_pointer(&function->locations, g_array_unref);
        g_free(function->samples);
        g_free(function->runs);
    }
    g_free(weights->functions);
    g_free(weights->samples);
    g_free(weights);
}

void ct_skid_weights_add(CtSkidWeights *weights, CtId location, uint64_t samples)
{
    if (weights->samples[location] == 0 && samples > 0) {
        FunctionWeights *function =
            &weights->functions[ct_result_location(weights->result, location)->function];
        if (!function->locations)
            function->locations = g_array_new(false, false, sizeof(CtId));
        g_array_append_val(function->locations, location);
    }
    weights->samples[location] += samples;
}

static FunctionWeights *function_weights(CtSkidWeights *weights, const CtFlowGraph *graph)
{
    FunctionWeights *function = &weights->functions[graph->code->function];
    if (function->samples)
        return function;
    function->samples = g_new0(double, graph->code->count);
    function->runs = g_new0(double, graph->block_count);
    for (unsigned i = 0; function->locations && i < function->locations->len; i++) {
        CtId location = g_array_index(function->locations, CtId, i);
        int index = ct_code_containing(graph->code, ct_result_location(weights->result, location)->address);
        if (index != CT_CODE_NOWHERE)
            function->samples[index] += weights->samples[location];
    }
    return function;
}

double ct_skid_weights_samples(CtSkidWeights *weights, const CtFlowGraph *graph, int index)
{
    return function_weights(weights, graph)->samples[index];
}

double ct_skid_weights_block_samples(CtSkidWeights *weights, const CtFlowGraph *graph, int index)
{
    const double *samples = function_weights(weights, graph)->samples;
    const CtBasicBlock *block = &graph->blocks[graph->block_of[index]];
    double sum = 0;
    for (int i = block->first; i <= block->last; i++)
        sum += samples[i];
    return sum;
}

static unsigned classify(const CtCode *code, int index)
{
    CtWork work;
    if (!ct_instruction_classify(code->arch, ct_code_bytes(code, index), code->instructions[index].length,
                                 &work))
        return IS_CLASSIFIED;
    bool calls_system = g_str_equal(work.mnemonic, "syscall") || g_str_equal(work.mnemonic, "svc");
    bool divides = strstr(work.mnemonic, "div") || strstr(work.mnemonic, "sqrt");
    return IS_CLASSIFIED | IS_DECODED | (work.loads ? LOADS : 0) | (work.stores ? STORES : 0) |
           (calls_system ? CALLS_SYSTEM : 0) | (divides ? DIVIDES : 0);
}

static unsigned traits_of(const CtSkidWeights *weights, const CtCode *code, int index)
{
    uint8_t **traits = (uint8_t **)&weights->traits->pdata[code->function];
    if (!*traits)
        *traits = g_malloc0(code->count);
    if (!(*traits)[index])
        (*traits)[index] = classify(code, index);
    return (*traits)[index];
}

double ct_skid_weights_cost(const CtSkidWeights *weights, const CtCode *code, int index)
{
    unsigned traits = traits_of(weights, code, index);
    if (!(traits & IS_DECODED))
        return COST_SIMPLE;
    if (weights->is_watchpoint && !(traits & STORES) && !(traits & LOADS && weights->watches_reads))
        return 0;
    if (code->instructions[index].repeats)
        return COST_REPEAT;
    if (weights->is_watchpoint)
        return COST_SIMPLE;
    if (traits & CALLS_SYSTEM)
        return COST_SYSTEM_CALL;
    if (traits & DIVIDES)
        return COST_DIVISION;
    return traits & LOADS ? COST_LOAD : COST_SIMPLE;
}

/* What caused the samples in a block: some predecessor, and each of its own instructions but the last.
 * Costs are only looked up where there are samples for them to explain, as that is slow. */
static double block_cost(CtSkidWeights *weights, const CtFlowGraph *graph, const CtBasicBlock *block)
{
    const double *samples = function_weights(weights, graph)->samples;
    double cost = COST_SIMPLE;
    for (int i = block->first; i < block->last; i++)
        cost += samples[i + 1] > 0 ? ct_skid_weights_cost(weights, graph->code, i) : COST_SIMPLE;
    return cost;
}

double ct_skid_weights_runs(CtSkidWeights *weights, const CtFlowGraph *graph, int index)
{
    int block = graph->block_of[index];
    double *runs = &function_weights(weights, graph)->runs[block];
    if (*runs == 0)
        *runs = (ct_skid_weights_block_samples(weights, graph, index) + prior_samples) /
                block_cost(weights, graph, &graph->blocks[block]);
    return *runs;
}

double ct_skid_weights_departures(CtSkidWeights *weights, const CtFlowGraph *graph, int index, bool jumped)
{
    double runs = ct_skid_weights_runs(weights, graph, index);
    const CtCode *code = graph->code;
    if (code->instructions[index].flow != CT_FLOW_BRANCH)
        return runs;
    /* A branch divides its runs as its two successors ran, and neither can have had more than all of them. */
    int target = ct_flow_target(code, index);
    double taken = target == CT_CODE_NOWHERE ? runs : ct_skid_weights_runs(weights, graph, target);
    double not_taken = index + 1 < code->count ? ct_skid_weights_runs(weights, graph, index + 1) : runs;
    taken = MIN(taken, runs) * (target != CT_CODE_NOWHERE && target <= index ? LOOP_PRIOR : 1);
    not_taken = MIN(not_taken, runs);
    return runs * (jumped ? taken : not_taken) / (taken + not_taken);
}
