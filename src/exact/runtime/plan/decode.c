#include "exact/runtime/plan/decode.h"

#include "exact/runtime/cache/mappings.h"

enum {
    PEEK_LIMIT = 32,
};

/* A call to another library reads its target from a table that is often constant once loaded. */
static void make_direct(const uint8_t *code, CtDependencies *dependencies, CtDecoded *step)
{
    CtShape *shape = &step->shape;
    if (!shape->rip_relative || shape->segment || shape->short_address)
        return;
    int32_t displacement;
    memcpy(&displacement, code + shape->modrm_at + 1, sizeof displacement);
    uint64_t slot = ct_step_end(step) + displacement;
    CtProgramMapping *table = ct_constant_mapping_at(slot);
    if (!table || slot % sizeof slot)
        return;
    table->translated = true;
    ct_dependencies_add(dependencies, slot, slot + sizeof slot);
    step->target = *(const uint64_t *)slot;
    step->was_indirect = true;
    shape->kind = shape->kind == CT_SHAPE_CALL_INDIRECT ? CT_SHAPE_CALL : CT_SHAPE_JUMP;
}

void ct_decode(const uint8_t *code, size_t size, CtDependencies *dependencies, CtDecoded *step)
{
    ct_shape_decode(code, size, &step->shape);
    step->target = ct_step_end(step) + step->shape.immediate;
    if (dependencies &&
        (step->shape.kind == CT_SHAPE_CALL_INDIRECT || step->shape.kind == CT_SHAPE_JUMP_INDIRECT))
        make_direct(code, dependencies, step);
}

static CtFlagUse use_of(const CtDecoded *step, bool with_carry)
{
    return with_carry ? step->shape.all_flags_use : step->shape.flag_use;
}

static bool is_unconditional(const CtDecoded *step)
{
    return step->shape.kind == CT_SHAPE_JUMP || step->shape.kind == CT_SHAPE_CALL;
}

bool ct_flags_are_dead(uint64_t address, bool with_carry, CtDependencies *dependencies)
{
    CtProgramMapping *mapping = NULL;
    for (int i = 0; i < PEEK_LIMIT; i++) {
        if (!mapping || address < mapping->start || address >= mapping->end)
            mapping = ct_code_mapping_at(address);
        if (!mapping || ct_mapping_is_changeable(mapping))
            return false;
        CtDecoded step = {.address = address};
        ct_decode((const uint8_t *)address, mapping->end - address, dependencies, &step);
        bool goes_on = step.shape.kind == CT_SHAPE_PLAIN || is_unconditional(&step);
        if (!goes_on || use_of(&step, with_carry) == CT_FLAGS_READ)
            return false;
        mapping->translated = true;
        ct_dependencies_add(dependencies, address, ct_step_end(&step));
        if (use_of(&step, with_carry) == CT_FLAGS_REPLACED)
            return true;
        address = is_unconditional(&step) ? step.target : ct_step_end(&step);
    }
    return false;
}

const CtDecoded *ct_find_dead_flags(const CtDecoded *first, const CtDecoded *end, bool with_carry,
                                    CtDependencies *dependencies)
{
    /* One that cannot fault is best: a handler then never sees the counter's flags. */
    const CtDecoded *found = NULL;
    for (const CtDecoded *step = first; step < end; step++) {
        if (use_of(step, with_carry) != CT_FLAGS_REPLACED || step->shape.kind != CT_SHAPE_PLAIN)
            continue;
        if (!step->shape.in_memory)
            return step;
        found = step;
    }
    if (found || !dependencies)
        return found;
    const CtDecoded *last = end - 1;
    if (is_unconditional(last) && ct_flags_are_dead(last->target, with_carry, dependencies))
        return last;
    if (last->shape.kind == CT_SHAPE_PLAIN && ct_flags_are_dead(ct_step_end(last), with_carry, dependencies))
        return end;
    return NULL;
}
