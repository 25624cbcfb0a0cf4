#include "exact/runtime/base/pool.h"
#include "exact/runtime/plan/frame_pointers.h"
#include "exact/runtime/plan/tracing.h"

enum {
    REGISTERS_NEEDED = 2,
};

typedef struct {
    CtValues values;
    const CtDecoded *before; /* NULL if none is open */
    size_t first_item;
    unsigned registers; /* that its addresses use */
    const CtDecoded *frame_pointer_end;
} Batch;

static bool is_scale(int32_t factor)
{
    return factor == 1 || factor == 2 || factor == 4 || factor == 8;
}

bool ct_addressing_of(CtLinear address, CtAddressing *addressing)
{
    *addressing = (CtAddressing){-1, -1};
    if (ct_linear_is_constant(address))
        return true;
    if (address.is_unknown || address.factors[2] || address.constant != (int32_t)address.constant)
        return false;
    unsigned first = address.factors[1] == 1 && (address.factors[0] != 1 || address.inputs[1] == CT_RSP);
    if (address.factors[first] & 1) {
        addressing->base = (int8_t)address.inputs[first];
        address.factors[first]--;
    }
    for (unsigned i = 0; i < 2; i++) {
        if (!address.factors[i])
            continue;
        if (addressing->index >= 0 || !is_scale(address.factors[i]) || address.inputs[i] == CT_RSP)
            return false;
        addressing->index = (int8_t)address.inputs[i];
        addressing->scale = __builtin_ctz(address.factors[i]);
    }
    return true;
}

static bool fits(const Batch *batch, const CtMemoryReference *references, size_t count)
{
    unsigned spare = CT_SPARE_REGISTERS & ~batch->registers;
    for (size_t i = 0; i < count; i++) {
        CtAddressing addressing;
        if (references[i].is_gather || !ct_addressing_of(references[i].address, &addressing))
            return false;
        spare &= ~ct_address_registers(references[i].address);
    }
    for (int i = 1; i < REGISTERS_NEEDED; i++)
        spare &= spare - 1;
    return spare != 0;
}

static void open_batch(Batch *batch, const CtBlockTrace *trace)
{
    ct_values_init(&batch->values, false);
    batch->before = NULL;
    batch->first_item = trace->count;
    batch->registers = 0;
}

/* Those that it names as fixed itself, whatever has become of the registers since the batch began. */
static size_t drop_fixed(const Batch *batch, const uint8_t *code, const CtDecoded *step,
                         CtMemoryReference *references)
{
    static CtValues own;
    if (!own.registers[0].factors[0])
        ct_values_init(&own, false);
    own.has_frame_pointer = step < batch->frame_pointer_end;
    CtMemoryReference named[CT_STEP_REFERENCES];
    size_t count = ct_values_references(&own, code, step, named), kept = 0;
    for (size_t i = 0; i < count; i++)
        if (named[i].is_gather || !ct_values_is_fixed(&own, named[i].address))
            references[kept++] = references[i];
    return kept;
}

static size_t find_references(const Batch *batch, const uint8_t *code, const CtDecoded *step, bool is_hot,
                              CtMemoryReference *references)
{
    size_t count = ct_values_references(&batch->values, code, step, references);
    return count && is_hot ? drop_fixed(batch, code, step, references) : count;
}

static void add(Batch *batch, const CtMemoryReference *reference, CtBlockTrace *trace)
{
    for (size_t i = batch->first_item; i < trace->count && !ct_control()->caches.is_full; i++) {
        CtMemoryReference wider = trace->items[i].reference;
        CtAddressing addressing;
        if (ct_reference_merge(&wider, reference) && ct_addressing_of(wider.address, &addressing)) {
            trace->items[i].reference = wider;
            return;
        }
    }
    trace->items[trace->count].before = batch->before;
    trace->items[trace->count++].reference = *reference;
    batch->registers |= ct_address_registers(reference->address);
}

void ct_plan_block_trace(const uint8_t *code, const CtDecoded *first, const CtDecoded *end, uint32_t block,
                         bool is_hot, CtBlockTrace *trace)
{
    static Batch batch;
    is_hot &= !ct_control()->caches.is_full;
    batch.frame_pointer_end = is_hot ? ct_frame_pointer_end(code, first, end) : first;
    trace->count = 0;
    open_batch(&batch, trace);
    for (const CtDecoded *step = first; step < end; code += step++->shape.length) {
        CtMemoryReference references[CT_STEP_REFERENCES];
        size_t count = find_references(&batch, code, step, is_hot, references);
        if (count && batch.before && !fits(&batch, references, count)) {
            open_batch(&batch, trace);
            find_references(&batch, code, step, is_hot, references);
        }
        if (count && !batch.before)
            batch.before = step;
        for (size_t i = 0; i < count; i++) {
            references[i].tag.number = ct_trace_first_instruction(block) + (step - first);
            add(&batch, &references[i], trace);
        }
        if (count && references[0].is_gather)
            open_batch(&batch, trace);
        else if (batch.before)
            ct_values_apply(&batch.values, code, step);
    }
}
