#include "exact/runtime/plan/frame_pointers.h"

#include "exact/runtime/plan/values.h"

enum {
    KNOWN_SLOTS = 1 << 15,
    PUSH_RBP = 0x55,
};

static uint64_t known[KNOWN_SLOTS]; /* addresses, of which a later one may displace another */

static uint64_t *slot_of(uint64_t address)
{
    return &known[address / 4 % KNOWN_SLOTS];
}

static bool moves_rsp_to_rbp(const uint8_t *code, const CtDecoded *step)
{
    return step->shape.length == 3 && code[0] == (CT_REX | CT_REX_W) &&
           ((code[1] == 0x89 && code[2] == 0xe5) || (code[1] == 0x8b && code[2] == 0xec));
}

void ct_frame_pointers_follow(const uint8_t *code, const CtDecoded *first, const CtDecoded *end)
{
    bool is_set = *slot_of(first->address) == first->address, has_pushed = false;
    for (const CtDecoded *step = first; step < end; code += step++->shape.length) {
        unsigned written = ct_registers_written(code, &step->shape);
        if (written & 1U << CT_RBP)
            is_set = has_pushed && moves_rsp_to_rbp(code, step);
        if (written & 1U << CT_RSP)
            has_pushed = code[0] == PUSH_RBP;
    }
    const CtDecoded *last = end - 1;
    if (is_set && last->shape.kind < CT_SHAPE_JUMP)
        *slot_of(ct_step_end(last)) = ct_step_end(last);
    if (is_set && (last->shape.kind == CT_SHAPE_BRANCH || last->shape.kind == CT_SHAPE_JUMP))
        *slot_of(last->target) = last->target;
}

const CtDecoded *ct_frame_pointer_end(const uint8_t *code, const CtDecoded *first, const CtDecoded *end)
{
    if (*slot_of(first->address) != first->address)
        return first;
    for (const CtDecoded *step = first; step < end; code += step++->shape.length)
        if (ct_registers_written(code, &step->shape) & 1U << CT_RBP)
            return step;
    return end;
}
