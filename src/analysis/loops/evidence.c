#include "analysis/loops/evidence.h"

#include <stdlib.h>

#include "analysis/code/loop_parts.h"
#include "analysis/loops/body.h"
#include "base/notes.h"
#include "symbols/known_names.h"

typedef struct {
    CtLoopEvidence *evidence;
    CtResult *result;
    const CtFunctionProfile *function;
    const CtFlowGraph *graph;
    const CtFunctionLoops *loops; /* NULL if the function has none */
    int loop;
    const CtSeenStrides *strides;
} Copy;

static double runs_of(const Copy *copy, int index)
{
    const CtBasicBlock *block = &copy->graph->blocks[copy->graph->block_of[index]];
    return ct_profile_runs(copy->function, index, block->first, block->last);
}

static void add_routine_calls(const Copy *copy)
{
    const GArray *calls = copy->function->calls;
    for (guint i = 0; calls && i < calls->len; i++) {
        const CtRoutineCall *call = &g_array_index(calls, CtRoutineCall, i);
        double size = call->costs[copy->evidence->is_counted ? CT_COST_INSTRUCTIONS : CT_COST_TIME];
        if (size == 0 ||
            (copy->loops && copy->loops->loop_of[copy->graph->block_of[call->instruction]] != copy->loop))
            continue;
        CtCallEvidence *sum = &copy->evidence->routines[call->kind];
        sum->calls += call->calls;
        for (int cost = 0; cost < CT_COST_COUNT; cost++)
            sum->costs[cost] += call->costs[cost];
        sum->names = sum->names ?: ct_notes_new();
        ct_notes_add(sum->names, "%s", call->name);
        if (size <= sum->most)
            continue;
        CtSourcePosition at =
            ct_position_at(copy->result, copy->function->id,
                           copy->graph->code->instructions[call->instruction].address, false);
        uint32_t inlined =
            copy->loop == CT_CODE_NOWHERE ? 0 : copy->loops->loops[copy->loop].position.inlined;
        while (at.inlined > inlined)
            ct_position_step_out(copy->result, &at);
        sum->most = size;
        sum->line = at.line;
    }
}

static void add_other_call(const Copy *copy, int index, double runs)
{
    const CtBody *body = ct_result_body(copy->result, copy->function->id);
    const CtInstruction *instructions = copy->graph->code->instructions;
    copy->evidence->other_calls += runs;
    for (size_t i = 0; i < body->reference_count && !copy->evidence->callee; i++)
        if (instructions->address + body->references[i].offset == instructions[index].address)
            copy->evidence->callee =
                g_strndup(body->references[i].name, strcspn(body->references[i].name, "@"));
}

static void add_instruction(const Copy *copy, int index, double runs)
{
    CtLoopEvidence *evidence = copy->evidence;
    CtWork work = ct_code_work(copy->graph->code, index);
    evidence->flops[work.class] += runs * work.flops;
    evidence->arithmetic[work.class] += work.flops ? runs : 0;
    evidence->avx += work.flops && work.mnemonic[0] == 'v' ? runs : 0;
    if (work.flops && work.class == CT_CLASS_SCALAR_FP &&
        (strstr(work.mnemonic, "min") || strstr(work.mnemonic, "max")))
        evidence->extremes += runs;
    evidence->loads += work.loads ? runs : 0;
    evidence->stores += work.stores ? runs : 0;
    if (work.operation == CT_OPERATION_DIVIDE && !work.precision)
        evidence->integer_divisions += runs;
    else if (work.operation == CT_OPERATION_DIVIDE)
        *(strstr(work.mnemonic, "sqrt") ? &evidence->roots : &evidence->divisions) += runs;
    if (work.call)
        add_other_call(copy, index, runs);
}

/* Gives its instructions' runs. */
static double add_block(const Copy *copy, int index)
{
    const CtBasicBlock *block = &copy->graph->blocks[index];
    const CtLoopForest *forest = copy->loops->compiled;
    const double *counts = copy->function->costs[CT_COST_INSTRUCTIONS];
    double runs = runs_of(copy, block->first), sum = 0;
    for (int i = block->first; i <= block->last && runs > 0; i++) {
        add_instruction(copy, i, counts ? counts[i] : runs);
        sum += counts ? counts[i] : runs;
    }
    CtLoopEvidence *evidence = copy->evidence;
    evidence->instructions += sum;
    evidence->parts[copy->loops->part_of[index]] += sum;
    int compiled = forest->loop_of[index];
    if (compiled == CT_CODE_NOWHERE || forest->loops[compiled].has_children)
        return sum;
    for (int i = block->first; i <= block->last; i++) {
        CtWork work = ct_code_work(copy->graph->code, i);
        evidence->body_bits = MAX(evidence->body_bits, ct_vector_bits_used(&work));
    }
    evidence->innermost_body += copy->loops->part_of[index] == CT_PART_BODY ? sum : 0;
    evidence->passes += forest->loops[compiled].head == index ? runs : 0;
    if (copy->graph->code->instructions[block->last].flow != CT_FLOW_BRANCH)
        return sum;
    if (ct_loop_forest_is_left_at(forest, copy->graph, compiled, index))
        evidence->exit_tests += runs;
    else
        evidence->inner_branches += runs;
    return sum;
}

static void add_body(const Copy *copy, int compiled, double instructions)
{
    CtLoopEvidence *evidence = copy->evidence;
    g_auto(CtLoopBody) body = ct_loop_body_read(copy->loops, compiled);
    for (guint i = 0; i < body.accesses->len; i++) {
        CtAccess *access = &g_array_index(body.accesses, CtAccess, i);
        *access = ct_access_as_seen(copy->strides, copy->function->id,
                                    copy->graph->code->instructions[access->instruction].address, *access);
        double runs = runs_of(copy, access->instruction);
        bool is_integer = ct_code_work(copy->graph->code, access->instruction).class == CT_CLASS_INTEGER;
        evidence->accesses += runs;
        evidence->strides = evidence->strides ?: g_array_new(false, false, sizeof(CtStrideUse));
        ct_stride_uses_add(evidence->strides, access->step, runs);
        evidence->skipping += access->skips ? runs : 0;
        evidence->variable += access->step.kind == CT_STRIDE_VARIABLE ? runs : 0;
        evidence->indirect += access->step.kind == CT_STRIDE_INDIRECT && !is_integer ? runs : 0;
        if (access->skips && runs > 0)
            evidence->stride = MAX(evidence->stride, llabs(access->step.bytes));
    }
    for (guint i = 0; i < body.invariant_divisions->len; i++)
        evidence->invariant_divisions += runs_of(copy, g_array_index(body.invariant_divisions, int, i));
    evidence->sums += body.has_sum ? instructions : 0;
    evidence->recurrences += body.has_recurrence ? instructions : 0;
}

static void add_loop(const Copy *copy)
{
    const CtFunctionLoops *loops = copy->loops;
    const CtLoopForest *forest = loops->compiled;
    g_autofree double *instructions = g_new0(double, forest->count + 1);
    for (int block = 0; block < copy->graph->block_count; block++)
        if (loops->loop_of[block] == copy->loop)
            instructions[1 + forest->loop_of[block]] += add_block(copy, block);
    for (int compiled = 0; compiled < forest->count; compiled++)
        if (loops->made_from[compiled] == copy->loop && !forest->loops[compiled].has_children &&
            instructions[1 + compiled] > 0)
            add_body(copy, compiled, instructions[1 + compiled]);
    for (int inner = 0; inner < loops->count; inner++)
        copy->evidence->has_inner_loops |= loops->loops[inner].parent == copy->loop;
}

static void read_source(CtLoopEvidence *evidence, const CtLoopStatements *statements, const CtLoop *loop)
{
    const char *text = ct_loop_statements_text(statements, loop->position.line);
    evidence->is_fortran = statements->is_fortran;
    if (evidence->source || !*text)
        return;
    evidence->source = g_strstrip(g_strdup(text));
    evidence->is_array_statement = statements->is_fortran && !loop->is_statement;
    evidence->is_argument = loop->is_argument;
    evidence->crossing = ct_crossing_find(statements, loop->position.line);
}

void ct_loop_evidence_add(CtLoopEvidence *evidence, CtLoopFinder *finder, const CtSeenStrides *strides,
                          const CtFunctionProfile *function, int loop)
{
    CtCodeCache *code = ct_loop_finder_code(finder);
    CtResult *result = ct_code_cache_result(code);
    Copy copy = {
        evidence, result, function, ct_code_graph(code, function->id), ct_loops_of(finder, function->id),
        loop,     strides};
    const CtFunction *symbol = ct_result_function(result, function->id);
    const CtModule *module = ct_result_module(result, symbol->module);
    evidence->is_loop = loop != CT_CODE_NOWHERE;
    evidence->is_counted = function->costs[CT_COST_INSTRUCTIONS] != NULL;
    evidence->is_library = function->serves != CT_ROUTINE_NONE || module->kind != CT_MODULE_FILE ||
                           ct_is_system_library(module->path);
    evidence->cpu_bits = ct_result_first_run(result)->vector_bits;
    add_routine_calls(&copy);
    if (!evidence->is_loop) {
        CtId file = ct_result_span(result, function->id, symbol->start)->file;
        evidence->is_fortran = ct_loop_finder_statements(finder, file)->is_fortran;
        evidence->is_library |= !file;
    } else if (copy.loops && loop < copy.loops->count) {
        const CtLoop *named = &copy.loops->loops[loop];
        read_source(evidence, ct_loop_finder_statements(finder, named->position.file), named);
        add_loop(&copy);
    }
}

void ct_loop_evidence_clear(CtLoopEvidence *evidence)
{
    g_free(evidence->source);
    g_free(evidence->callee);
    g_clear_pointer(&evidence->strides, g_array_unref);
    ct_crossing_clear(&evidence->crossing);
    for (int kind = 0; kind < CT_ROUTINE_NONE; kind++)
        g_clear_pointer(&evidence->routines[kind].names, g_ptr_array_unref);
}
