#include "exact/runtime/plan/lanes.h"

#include "exact/mask.h"

static bool are_same(CtMask a, CtMask b)
{
    return a.lanes == b.lanes && a.number == b.number && a.lane_size == b.lane_size;
}

/* The last step of the group that `first` opens. */
static CtDecoded *find_last(const uint8_t *code, CtMask mask, CtDecoded *first, CtDecoded *end)
{
    CtDecoded *last = first;
    for (CtDecoded *step = first; step < end; code += step++->shape.length) {
        CtMask other = ct_mask_of(code, &step->shape);
        if (other.lanes && step > first && (!are_same(mask, other) || ct_mask_is_consumed(&step->shape)))
            break;
        if (other.lanes)
            last = step;
        if (ct_mask_may_change(mask, code, &step->shape))
            break;
    }
    return last;
}

void ct_plan_lanes(const uint8_t *code, CtDecoded *first, CtDecoded *end, CtDependencies *dependencies)
{
    unsigned counter = end[-1].shape.kind == CT_SHAPE_REPEAT;
    for (CtDecoded *step = first; step < end; step++) {
        const uint8_t *bytes = code + (step->address - first->address);
        CtMask mask = ct_mask_of(bytes, &step->shape);
        if (!mask.lanes)
            continue;
        step->lanes.counter = ++counter;
        step->lanes.flags_are_dead = dependencies && ct_flags_are_dead(step->address, true, dependencies);
        step = find_last(bytes, mask, step, end);
        step->lanes.is_last = true;
    }
}
