/* The blocks are taken in order of address from the head on, as if all of them ran in every pass. */
#include "analysis/loops/body.h"

#include <stdlib.h>

#include "isa/dataflow.h"

enum {
    CACHE_LINE = 64,
    /* Some of the work below grows with the square of it. */
    LONGEST_BODY = 5000,
};

/* No array has a larger step, and sums and multiples of two such cannot overflow. */
static const int64_t LARGEST_STEP = INT32_MAX;

typedef struct {
    int index;
    CtWork work;
    CtDataflow flow;
    CtStride step; /* of its address */
} Instruction;

typedef struct {
    Instruction *all;
    int count;
    CtRegisterSet written;
    CtStride steps[CT_REGISTER_COUNT];
} Pass;

static const CtRegisterSet memory = (CtRegisterSet)1 << CT_REGISTER_MEMORY;

static bool is_still(CtStride step)
{
    return step.kind == CT_STRIDE_FIXED && step.bytes == 0;
}

static CtStride add_steps(CtStride step, CtStride other, int64_t factor)
{
    CtStride sum = {MAX(step.kind, other.kind), step.bytes + factor * other.bytes};
    return llabs(sum.bytes) > LARGEST_STEP ? (CtStride){MAX(sum.kind, CT_STRIDE_UNKNOWN)} : sum;
}

static CtStride step_of_sum(const Pass *pass, const CtLinearSum *sum)
{
    CtStride step = {0};
    for (int i = 0; i < 2; i++)
        if (sum->registers[i] != CT_REGISTER_NONE)
            step = add_steps(step, pass->steps[sum->registers[i]], sum->factors[i]);
    return step;
}

static bool have_same_registers(const CtLinearSum *a, const CtLinearSum *b)
{
    return a->registers[0] == b->registers[0] && a->registers[1] == b->registers[1];
}

static bool is_stored_to(const Pass *pass, const CtLinearSum *address)
{
    for (const Instruction *at = pass->all; at < pass->all + pass->count; at++)
        if (at->flow.writes & memory && have_same_registers(&at->flow.address, address) &&
            at->flow.address.constant == address->constant)
            return true;
    return false;
}

static bool is_invariant(const Pass *pass, const Instruction *instruction, int reg)
{
    if (reg != CT_REGISTER_MEMORY)
        return !(pass->written & ct_register_set(reg));
    const CtLinearSum *address = &instruction->flow.address;
    return !(pass->written &
             (ct_register_set(address->registers[0]) | ct_register_set(address->registers[1]))) &&
           !is_stored_to(pass, address);
}

/* A counter is a register that is only ever added to. */
static CtStride step_of_counter(const Pass *pass, int reg)
{
    CtStride step = {0};
    for (const Instruction *at = pass->all; at < pass->all + pass->count; at++) {
        if (!(at->flow.writes & ct_register_set(reg)))
            continue;
        const CtLinearSum *sum = &at->flow.result;
        int own = sum->registers[1] == reg, other = sum->registers[!own];
        if (!at->flow.is_linear || sum->registers[own] != reg || sum->factors[own] != 1 ||
            !is_invariant(pass, at, other))
            return (CtStride){CT_STRIDE_UNKNOWN};
        step = add_steps(
            step, (CtStride){other == CT_REGISTER_NONE ? CT_STRIDE_FIXED : CT_STRIDE_VARIABLE, sum->constant},
            1);
    }
    return step;
}

static CtStride step_of_result(const Pass *pass, const CtDataflow *flow)
{
    if (flow->is_linear)
        return step_of_sum(pass, &flow->result);
    CtStride step = {0};
    int moving = 0;
    for (int reg = 0; reg < CT_REGISTER_COUNT; reg++) {
        if (flow->reads & ct_register_set(reg) && !is_still(pass->steps[reg])) {
            step.kind = MAX(step.kind, pass->steps[reg].kind);
            moving++;
        }
    }
    bool is_even = flow->is_product && moving == 1 && __builtin_popcountll(flow->reads) == 2;
    return (CtStride){moving ? MAX(step.kind, is_even ? CT_STRIDE_VARIABLE : CT_STRIDE_UNKNOWN)
                             : CT_STRIDE_FIXED};
}

static CtStride step_of_loaded(const Pass *pass, const Instruction *instruction)
{
    if (!is_still(instruction->step))
        return (CtStride){instruction->step.kind == CT_STRIDE_UNKNOWN ? CT_STRIDE_UNKNOWN
                                                                      : CT_STRIDE_INDIRECT};
    return (CtStride){is_stored_to(pass, &instruction->flow.address) ? CT_STRIDE_UNKNOWN : CT_STRIDE_FIXED};
}

static void follow_steps(Pass *pass, CtLoopBody *body)
{
    CtRegisterSet counters = 0;
    for (int reg = 0; reg < CT_REGISTER_MEMORY; reg++) {
        pass->steps[reg] = step_of_counter(pass, reg);
        counters |= pass->steps[reg].kind == CT_STRIDE_UNKNOWN ? 0 : ct_register_set(reg);
    }
    for (Instruction *at = pass->all; at < pass->all + pass->count; at++) {
        at->step = step_of_sum(pass, &at->flow.address);
        if (at->flow.address.registers[1] >= CT_REGISTER_VECTORS)
            at->step.kind = CT_STRIDE_INDIRECT;
        if (at->flow.reads & memory)
            pass->steps[CT_REGISTER_MEMORY] = step_of_loaded(pass, at);
        if (at->work.operation == CT_OPERATION_DIVIDE && at->flow.last_operand != CT_REGISTER_NONE &&
            is_still(pass->steps[at->flow.last_operand]))
            g_array_append_val(body->invariant_divisions, at->index);
        CtStride result = step_of_result(pass, &at->flow);
        for (int reg = 0; reg < CT_REGISTER_MEMORY; reg++)
            if (at->flow.writes & ~counters & ct_register_set(reg))
                pass->steps[reg] = result;
    }
}

/* An unrolled loop has a long step too, but its accesses fill it. */
static bool skips(const Pass *pass, const Instruction *access)
{
    int64_t step = llabs(access->step.bytes), loaded = 0, stored = 0;
    if (access->step.kind != CT_STRIDE_FIXED || step < CACHE_LINE)
        return false;
    for (const Instruction *at = pass->all; at < pass->all + pass->count; at++) {
        if (at->step.kind == CT_STRIDE_FIXED && at->step.bytes == access->step.bytes) {
            loaded += at->work.load_bytes;
            stored += at->work.store_bytes;
        }
    }
    return 4 * MAX(loaded, stored) <= step;
}

/* The vector registers, as they were at the start of the pass, that a value comes from. */
typedef struct {
    CtRegisterSet any;
    CtRegisterSet by_scalars; /* through scalar arithmetic */
    CtRegisterSet scaled;     /* through more than additions */
} Origins;

static void find_carried(const Pass *pass, CtLoopBody *body)
{
    Origins origins[CT_REGISTER_COUNT] = {0};
    for (int reg = CT_REGISTER_VECTORS; reg < CT_REGISTER_MEMORY; reg++)
        origins[reg].any = ct_register_set(reg);
    CtRegisterSet stored = 0;
    for (const Instruction *at = pass->all; at < pass->all + pass->count; at++) {
        Origins result = {0};
        for (int reg = CT_REGISTER_VECTORS; reg < CT_REGISTER_MEMORY; reg++) {
            if (!(at->flow.reads & ct_register_set(reg)))
                continue;
            const Origins *read = &origins[reg];
            bool scales = at->work.flops && !(at->flow.addends & ct_register_set(reg));
            bool is_scalar = at->work.flops && at->work.class == CT_CLASS_SCALAR_FP;
            result.any |= read->any;
            result.by_scalars |= is_scalar ? read->any : read->by_scalars;
            result.scaled |= scales ? read->any : read->scaled;
        }
        if (at->work.stores && !is_still(at->step))
            stored |= result.any;
        for (int reg = CT_REGISTER_VECTORS; reg < CT_REGISTER_MEMORY; reg++)
            if (at->flow.writes & ct_register_set(reg) || at->work.call)
                origins[reg] = result;
    }
    for (int reg = CT_REGISTER_VECTORS; reg < CT_REGISTER_MEMORY; reg++) {
        if (!(origins[reg].by_scalars & ct_register_set(reg)))
            continue;
        bool is_sum = !((origins[reg].scaled | stored) & ct_register_set(reg));
        body->has_sum |= is_sum;
        body->has_recurrence |= !is_sum;
    }
}

static GArray *decode_pass(const CtFunctionLoops *loops, int compiled)
{
    const CtFlowGraph *graph = loops->graph;
    const CtCode *code = graph->code;
    GArray *instructions = g_array_new(false, false, sizeof(Instruction));
    for (int n = 0; n < graph->block_count; n++) {
        int block = (loops->compiled->loops[compiled].head + n) % graph->block_count;
        for (int i = graph->blocks[block].first;
             loops->compiled->loop_of[block] == compiled && i <= graph->blocks[block].last; i++) {
            Instruction next = {i, ct_code_work(code, i)};
            if (instructions->len == LONGEST_BODY ||
                !ct_instruction_dataflow(code->arch, ct_code_bytes(code, i), code->instructions[i].length,
                                         &next.flow))
                return g_array_set_size(instructions, 0);
            g_array_append_val(instructions, next);
        }
    }
    return instructions;
}

CtLoopBody ct_loop_body_read(const CtFunctionLoops *loops, int compiled)
{
    CtLoopBody body = {g_array_new(false, false, sizeof(CtAccess)), g_array_new(false, false, sizeof(int))};
    g_autoptr(GArray) instructions = decode_pass(loops, compiled);
    Pass pass = {(Instruction *)instructions->data, (int)instructions->len};
    if (pass.count == 0)
        return body;
    for (int i = 0; i < pass.count; i++)
        pass.written |= pass.all[i].flow.writes;
    follow_steps(&pass, &body);
    for (const Instruction *at = pass.all; at < pass.all + pass.count; at++)
        if ((at->work.loads || at->work.stores) && !is_still(at->step))
            g_array_append_vals(body.accesses, &(CtAccess){at->index, at->step, skips(&pass, at)}, 1);
    find_carried(&pass, &body);
    return body;
}

void ct_loop_body_clear(CtLoopBody *body)
{
    g_array_unref(body->accesses);
    g_array_unref(body->invariant_divisions);
}
