#include "analysis/walk.h"

#include <math.h>

#include "analysis/skid.h"

enum {
    /* Shares of a split sample are whole sixty-fourths. Those add up without rounding, so every way of
     * grouping a result gives the very same totals. */
    SHARE_STEPS = 64,
};

typedef struct {
    uint64_t address;
    uint32_t count; /* 1, or all the rest of the block from an instruction that does not decode */
    bool decoded;
    CtWork work;
} BlockInstruction;

typedef struct {
    const CtWalk *walk;
    CtResult *result;
    CtSkidModel *skid; /* NULL if nothing is to be corrected */
    GArray *block;     /* BlockInstruction, of `block_key` */
    CtTallyKey block_key;
} Walker;

/* The stored bytes from `address` to the end of its function. */
static const uint8_t *code_at(CtResult *result, CtId function, uint64_t address, CtArch *arch, size_t *size)
{
    const CtFunction *holder = ct_result_function(result, function);
    const CtBody *body = ct_result_body(result, function);
    uint64_t offset = address - holder->start;
    *arch = ct_result_module(result, holder->module)->arch;
    *size = offset < body->code_size ? body->code_size - offset : 0;
    return *size ? body->code + offset : NULL;
}

static void place(const Walker *walker, CtId function, uint64_t address, CtPoint *point)
{
    point->site = ct_needs(walker->walk->needs, CT_NEED_SOURCE)
                      ? ct_site_at(walker->result, function, address, walker->walk->no_inline)
                      : (CtSite){function, address};
}

static void visit_at(const Walker *walker, CtId function, uint64_t address, CtPoint point)
{
    place(walker, function, address, &point);
    CtWork work;
    if (ct_needs(walker->walk->needs, CT_NEED_WORK)) {
        CtArch arch;
        size_t size;
        const uint8_t *code = code_at(walker->result, function, address, &arch, &size);
        point.work = code && ct_instruction_classify(arch, code, size, &work) ? &work : NULL;
    }
    walker->walk->visit(&point, walker->walk->data);
}

static void decode_block(Walker *walker, const CtTallyKey *key)
{
    const CtLocation *start = ct_result_location(walker->result, key->location);
    g_array_set_size(walker->block, 0);
    walker->block_key = *key;
    uint64_t address = start->address;
    for (uint32_t left = key->extent; left > 0;) {
        CtArch arch;
        size_t size;
        const uint8_t *code = code_at(walker->result, start->function, address, &arch, &size);
        CtInstruction instruction;
        BlockInstruction next = {.address = address};
        next.decoded = code && ct_instruction_decode(arch, code, size, address, &instruction) &&
                       ct_instruction_classify(arch, code, size, &next.work);
        next.count = next.decoded ? 1 : left;
        g_array_append_val(walker->block, next);
        address += next.decoded ? instruction.length : 0;
        left -= next.count;
    }
}

static void visit_block(Walker *walker, CtPoint point)
{
    if (walker->block_key.location != point.key.location || walker->block_key.extent != point.key.extent)
        decode_block(walker, &point.key);
    CtId function = ct_result_location(walker->result, point.key.location)->function;
    double executions = point.value;
    for (guint i = 0; i < walker->block->len; i++) {
        const BlockInstruction *instruction = &g_array_index(walker->block, BlockInstruction, i);
        place(walker, function, instruction->address, &point);
        point.work = instruction->decoded ? &instruction->work : NULL;
        point.value = executions * instruction->count;
        walker->walk->visit(&point, walker->walk->data);
    }
}

static void shift_stack(const Walker *walker, CtFrameShift shift, CtPoint *point)
{
    const CtLocation *landed = ct_result_location(walker->result, point->key.location);
    if (shift == CT_SHIFT_TO_CALLER)
        point->key.stack = ct_result_frame(walker->result, point->key.stack)->parent;
    else if (shift == CT_SHIFT_TO_CALLEE)
        point->entered_from = (CtLocation){landed->function, landed->address - 1};
}

static void visit_blamed(const Walker *walker, const CtPoint *whole)
{
    size_t count;
    const CtSkidShare *shares =
        ct_skid_model_resolve(walker->skid, whole->key.location, whole->key.origin, &count);
    double reached = 0;
    long steps_given = 0;
    for (const CtSkidShare *share = shares; share < shares + count; share++) {
        reached += share->weight;
        long steps =
            (share + 1 == shares + count ? SHARE_STEPS : lround(reached * SHARE_STEPS)) - steps_given;
        if (steps <= 0)
            continue;
        steps_given += steps;
        double weight = (double)steps / SHARE_STEPS;
        CtPoint point = *whole;
        point.value *= weight;
        point.samples *= weight;
        point.squares *= weight;
        point.marks = 1U << share->blame;
        shift_stack(walker, share->shift, &point);
        visit_at(walker, share->function, share->address, point);
    }
}

static CtSkidModel *weigh_evidence(CtCodeCache *code, CtId event, const GPtrArray *entries)
{
    CtSkidModel *model = ct_skid_model_new(code, event);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        ct_skid_model_add(model, entry->key.location, entry->count);
    }
    return model;
}

void ct_walk_event(const CtWalk *walk, CtResult *result, guint result_index, CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    bool sampled = event->method == CT_METHOD_SAMPLED;
    bool corrects =
        sampled && !walk->raw_skid && event->skid != CT_SKID_NONE && ct_needs(walk->needs, CT_NEED_CODE);
    g_autoptr(GPtrArray) entries = ct_tally(result, id, walk->needs, walk->from, walk->to);
    g_autoptr(CtCodeCache) code = corrects ? ct_code_cache_new(result) : NULL;
    g_autoptr(CtSkidModel) skid = corrects ? weigh_evidence(code, id, entries) : NULL;
    g_autoptr(GArray) block = g_array_new(FALSE, FALSE, sizeof(BlockInstruction));
    Walker walker = {walk, result, skid, block};

    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        CtPoint point = {result, result_index, event->run, entry->key, .value = entry->value * event->scale};
        if (sampled) {
            point.samples = entry->count;
            point.squares = entry->squares * event->scale * event->scale;
        }
        const CtLocation *location = ct_result_location(result, entry->key.location);
        if (entry->key.extent)
            visit_block(&walker, point);
        else if (skid && !(entry->key.flags & CT_SAMPLE_PRECISE))
            visit_blamed(&walker, &point);
        else
            visit_at(&walker, location->function, location->address, point);
    }
}
