/* An input is invariant if a pass leaves it as it was, and advances if a pass adds to it a constant and
 * invariant inputs. An address that is made of those alone has a constant stride.
 *
 * A slot is taken to be invariant unless the loop stores to its address by name. */
#include "exact/runtime/base/pool.h"
#include "exact/runtime/plan/frame_pointers.h"
#include "exact/runtime/plan/tracing.h"

enum {
    WORD = 8,
};

typedef struct {
    CtValues values;
    const CtDecoded *written_by[CT_REGISTER_COUNT];
    size_t count, store_count;
    CtMemoryReference references[CT_LOOP_STREAM_LIMIT];
    CtMemoryReference fixed_stores[CT_FRAGMENT_LIMIT];
    CtLinear steps[CT_LOOP_INPUT_LIMIT];
} Body;

static union {
    CtAffineLoop loop;
    char room[sizeof(CtAffineLoop) + CT_LOOP_STREAM_LIMIT * sizeof(CtAffineReference)];
} planned;

static bool is_zero(CtLinear value)
{
    return ct_linear_is_constant(value) && value.constant == 0;
}

static bool add_reference(Body *body, const CtMemoryReference *reference)
{
    if (reference->is_gather || reference->address.is_unknown)
        return false;
    if (ct_values_is_fixed(&body->values, reference->address)) {
        if (reference->tag.kind != CT_ACCESS_LOAD && body->store_count < CT_FRAGMENT_LIMIT)
            body->fixed_stores[body->store_count++] = *reference;
        return true;
    }
    for (size_t i = 0; i < body->count; i++)
        if (ct_reference_merge(&body->references[i], reference))
            return true;
    if (reference->segment || body->count == CT_LOOP_STREAM_LIMIT)
        return false;
    body->references[body->count++] = *reference;
    return true;
}

static bool read_body(const CtDecoded *first, const CtDecoded *end, uint32_t block, Body *body)
{
    ct_values_init(&body->values, true);
    body->values.has_frame_pointer = ct_frame_pointer_end((const uint8_t *)first->address, first, end) == end;
    body->count = body->store_count = 0;
    memset(body->written_by, 0, sizeof body->written_by);
    for (const CtDecoded *step = first; step < end; step++) {
        const uint8_t *code = (const uint8_t *)step->address;
        CtMemoryReference references[CT_STEP_REFERENCES];
        size_t count = ct_values_references(&body->values, code, step, references);
        for (size_t i = 0; i < count; i++) {
            references[i].tag.number = ct_trace_first_instruction(block) + (step - first);
            if (!add_reference(body, &references[i]))
                return false;
        }
        CtLinear before[CT_REGISTER_COUNT];
        memcpy(before, body->values.registers, sizeof before);
        ct_values_apply(&body->values, code, step);
        for (unsigned i = 0; i < CT_REGISTER_COUNT; i++)
            if (!is_zero(ct_linear_add(before[i], -1, body->values.registers[i])))
                body->written_by[i] = step;
    }
    return body->count > 0;
}

static bool is_stored_to(const Body *body, CtLinear slot)
{
    for (const CtMemoryReference *store = body->fixed_stores; store < body->fixed_stores + body->store_count;
         store++) {
        CtLinear apart = ct_linear_add(slot, -1, store->address);
        if (ct_linear_is_constant(apart) && apart.constant > -WORD && apart.constant < store->tag.size)
            return true;
    }
    return false;
}

static void find_steps(Body *body)
{
    const CtValues *values = &body->values;
    for (unsigned i = 0; i < CT_REGISTER_COUNT; i++)
        body->steps[i] = ct_linear_add(values->registers[i], -1, ct_linear_input(i));
    for (size_t i = 0; i < values->slot_count; i++)
        body->steps[CT_REGISTER_COUNT + i] = (CtLinear){.is_unknown = is_stored_to(body, values->slots[i])};
    for (CtLinear *step = body->steps; step < body->steps + CT_REGISTER_COUNT; step++)
        for (size_t i = 0; i < CT_LINEAR_TERMS && step->factors[i]; i++)
            step->is_unknown |= !is_zero(body->steps[step->inputs[i]]);
}

/* One with a constant step if there is any, and rsp if nothing advances. */
static unsigned choose_progress(const Body *body)
{
    unsigned chosen = CT_RSP;
    for (unsigned i = 0; i < CT_REGISTER_COUNT; i++)
        if (!body->steps[i].is_unknown && !is_zero(body->steps[i]) &&
            (chosen == CT_RSP || ct_linear_is_constant(body->steps[i])))
            chosen = i;
    return chosen;
}

/* From the numbers of CtValues to places in the record. */
static CtLinear renumber(CtLinear value, CtLoopTrace *trace)
{
    for (size_t i = 0; i < CT_LINEAR_TERMS && value.factors[i]; i++) {
        unsigned place = 0;
        while (place < planned.loop.input_count && trace->inputs[place] != value.inputs[i])
            place++;
        if (place == planned.loop.input_count)
            trace->inputs[planned.loop.input_count++] = value.inputs[i];
        value.inputs[i] = place;
    }
    return value;
}

static bool add_stream(const Body *body, const CtMemoryReference *reference, CtLoopTrace *trace)
{
    CtLinear address = reference->address, stride = {0};
    for (size_t i = 0; i < CT_LINEAR_TERMS && address.factors[i]; i++)
        stride = ct_linear_add(stride, address.factors[i], body->steps[address.inputs[i]]);
    if (stride.is_unknown)
        return false;
    CtAffineReference *stream = &planned.loop.references[planned.loop.reference_count++];
    stream->start = renumber(address, trace);
    stream->stride = renumber(stride, trace);
    stream->tag = reference->tag;
    return true;
}

bool ct_plan_loop_trace(const CtDecoded *first, const CtDecoded *end, uint32_t block, CtLoopTrace *trace)
{
    static Body body;
    if (ct_control()->caches.is_full || !read_body(first, end, block, &body))
        return false;
    find_steps(&body);
    if (!is_zero(body.steps[CT_RSP]))
        return false;
    trace->inputs[0] = choose_progress(&body);
    trace->advanced_by = trace->inputs[0] == CT_RSP ? NULL : body.written_by[trace->inputs[0]];
    planned.loop = (CtAffineLoop){.input_count = 1};
    planned.loop.step = renumber(body.steps[trace->inputs[0]], trace);
    for (size_t i = 0; i < body.count; i++)
        if (!add_stream(&body, &body.references[i], trace))
            return false;
    for (size_t i = 0; i < body.values.slot_count; i++) {
        CtLinear slot = body.values.slots[i];
        if (slot.factors[0] && slot.constant != (int32_t)slot.constant)
            return false;
        trace->slots[i].address = slot.constant;
        trace->slots[i].base = slot.factors[0] ? (int8_t)slot.inputs[0] : -1;
    }
    trace->number = ct_trace_add_loop(&planned.loop);
    return true;
}

void ct_plan_repeat_trace(const CtDecoded *step, uint32_t instruction, CtLoopTrace *trace)
{
    enum {
        MOVS = 0xa4,
        CMPS = 0xa6,
        STOS = 0xaa
    };
    unsigned string = step->shape.opcode & ~1;
    CtAffineLoop *loop = &planned.loop;
    *loop = (CtAffineLoop){.input_count = 2, .is_repeat = true};
    trace->inputs[0] = CT_RDI;
    trace->inputs[1] = CT_RSI;
    CtReferenceTag tag = {{CT_LINE_SIZE, CT_ACCESS_LOAD, instruction}};
    if (string == MOVS || string == CMPS)
        loop->references[loop->reference_count++] = (CtAffineReference){ct_linear_input(1), .tag = tag};
    tag.kind = string == MOVS || string == STOS ? CT_ACCESS_STORE : CT_ACCESS_LOAD;
    loop->references[loop->reference_count++] = (CtAffineReference){ct_linear_input(0), .tag = tag};
    trace->number = ct_trace_add_loop(loop);
}
