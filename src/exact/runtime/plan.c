/* A fragment keeps the compiler's layout: it runs on through conditional branches and calls, and past a jump
 * if an earlier branch leads there. So most branches that fell through still do, and the runtime is entered
 * far less often than once a block. Code that is translated in vain keeps a count of 0. */
#include "exact/runtime/plan.h"

#include "exact/runtime/cache.h"

enum {
    /* Instructions, after which the next block's end is the fragment's. Each makes at most two blocks, whose
     * numbers must fit in a byte. */
    USUAL_LIMIT = 100,
    PEEK_LIMIT = 32,
};

static bool is_direct_branch(const CtStep *step)
{
    CtShapeKind kind = step->shape.kind;
    return kind == CT_SHAPE_BRANCH || kind == CT_SHAPE_JUMP || kind == CT_SHAPE_LOOP;
}

static bool is_branched_to(const CtPlan *plan, uint64_t address)
{
    for (size_t i = 0; i < plan->count; i++)
        if (is_direct_branch(&plan->steps[i]) && plan->steps[i].target == address)
            return true;
    return false;
}

/* Changeable code may store into its own next instruction, which then has to be checked. */
static bool ends_block(const CtPlan *plan, const CtStep *step)
{
    return step->shape.kind >= CT_SHAPE_REPEAT ||
           (plan->changeable && ct_shape_may_store(ct_plan_code(plan, step), &step->shape));
}

static bool ends_fragment(const CtPlan *plan, const CtStep *step)
{
    CtShapeKind kind = step->shape.kind;
    uint64_t next = ct_step_end(step);
    if (kind == CT_SHAPE_SYSCALL || kind == CT_SHAPE_TRAP ||
        (kind >= CT_SHAPE_JUMP && !is_branched_to(plan, next)))
        return true;
    return ct_cache_find(next, CT_ENTRY_BLOCK) != NULL;
}

static void mark_targets(CtPlan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        uint64_t target = plan->steps[i].target;
        if (!is_direct_branch(&plan->steps[i]) || target < plan->low || target >= plan->high)
            continue;
        for (size_t j = 0; j < plan->count; j++)
            if (plan->steps[j].address == target) {
                plan->steps[j].starts_block = true;
                plan->steps[j].starts_loop |= j <= i;
            }
    }
}

/* An instruction may lie across two regions, so a fragment that starts at the end of one reads a little on.
 */
static void set_bounds(CtRegion *region, uint64_t address, CtPlan *plan)
{
    CtRegion *next = region->end - address < CT_LONGEST_INSTRUCTION ? ct_region_at(region->end) : NULL;
    plan->region = region;
    plan->end = next ? address + CT_LONGEST_INSTRUCTION : region->end;
    plan->changeable = region->writable || region->shared || (next && (next->writable || next->shared));
    region->translated = true;
    if (next)
        next->translated = true;
    plan->code = (const uint8_t *)address;
    if (plan->changeable) {
        /* A shared file may end before its mapping does, and reading there would be fatal. */
        uint64_t page_end = CT_ALIGN(address + CT_LONGEST_INSTRUCTION, CT_PAGE);
        plan->end = CT_MIN(CT_MIN(plan->end, page_end), address + sizeof plan->snapshot);
        plan->code = memcpy(plan->snapshot, plan->code, plan->end - address);
    }
}

static void rely_on(CtPlan *plan, uint64_t start, uint64_t end)
{
    plan->low = CT_MIN(plan->low, start);
    plan->high = CT_MAX(plan->high, end);
}

/* A call to another library reads its target from a table that is often constant once loaded. */
static void make_direct(CtPlan *plan, const uint8_t *code, CtStep *step)
{
    CtShape *shape = &step->shape;
    if (!shape->rip_relative || shape->segment || shape->short_address || plan->changeable)
        return;
    int32_t displacement;
    memcpy(&displacement, code + shape->modrm_at + 1, sizeof displacement);
    uint64_t slot = ct_step_end(step) + displacement;
    CtRegion *table = ct_constant_region_at(slot);
    if (!table || slot % sizeof slot)
        return;
    table->translated = true;
    rely_on(plan, slot, slot + sizeof slot);
    step->target = *(const uint64_t *)slot;
    step->was_indirect = true;
    shape->kind = shape->kind == CT_SHAPE_CALL_INDIRECT ? CT_SHAPE_CALL : CT_SHAPE_JUMP;
}

static void decode(CtPlan *plan, const uint8_t *code, size_t size, CtStep *step)
{
    ct_shape_decode(code, size, &step->shape);
    step->target = ct_step_end(step) + step->shape.immediate;
    if (step->shape.kind == CT_SHAPE_CALL_INDIRECT || step->shape.kind == CT_SHAPE_JUMP_INDIRECT)
        make_direct(plan, code, step);
}

void ct_plan_fragment(CtRegion *region, uint64_t address, CtPlan *plan)
{
    set_bounds(region, address, plan);
    plan->low = plan->high = address;
    uint64_t block = address;
    for (plan->count = 0; plan->count < CT_PLAN_LIMIT;) {
        CtStep *step = &plan->steps[plan->count];
        *step = (CtStep){.address = address, .starts_block = address == block};
        decode(plan, ct_plan_code(plan, step), plan->end - address, step);
        if (step->shape.kind >= CT_SHAPE_32_BIT)
            break;
        plan->count++;
        address = ct_step_end(step);
        if (ends_block(plan, step)) {
            block = address;
            if (plan->count >= USUAL_LIMIT || ends_fragment(plan, step))
                break;
        }
    }
    rely_on(plan, plan->low, address);
    mark_targets(plan);
}

static CtFlagUse use_of(const CtStep *step, bool with_carry)
{
    return with_carry ? step->shape.all_flags_use : step->shape.flag_use;
}

/* Whether the code at `address` replaces the flags before anything can read them. */
static bool flags_are_dead(CtPlan *plan, uint64_t address, bool with_carry)
{
    uint64_t low = plan->low;
    uint64_t high = plan->high;
    for (int i = 0; i < PEEK_LIMIT && address >= plan->region->start && address < plan->region->end; i++) {
        CtStep step = {.address = address};
        decode(plan, (const uint8_t *)address, plan->region->end - address, &step);
        bool transfers = step.shape.kind == CT_SHAPE_JUMP || step.shape.kind == CT_SHAPE_CALL;
        if (use_of(&step, with_carry) == CT_FLAGS_READ || (step.shape.kind != CT_SHAPE_PLAIN && !transfers))
            return false;
        low = CT_MIN(low, address);
        high = CT_MAX(high, ct_step_end(&step));
        if (use_of(&step, with_carry) == CT_FLAGS_REPLACED) {
            rely_on(plan, low, high);
            return true;
        }
        address = transfers ? step.target : ct_step_end(&step);
    }
    return false;
}

const CtStep *ct_plan_counter(CtPlan *plan, const CtStep *first, const CtStep *end, bool with_carry)
{
    /* One that cannot fault is best: a handler then never sees the counter's flags. */
    const CtStep *found = NULL;
    for (const CtStep *step = first; step < end; step++)
        if (use_of(step, with_carry) == CT_FLAGS_REPLACED && step->shape.kind == CT_SHAPE_PLAIN) {
            if (!step->shape.in_memory)
                return step;
            found = step;
        }
    if (found || plan->changeable)
        return found;
    const CtStep *last = end - 1;
    if (last->shape.kind == CT_SHAPE_JUMP || last->shape.kind == CT_SHAPE_CALL)
        return flags_are_dead(plan, last->target, with_carry) ? last : NULL;
    return last->shape.kind == CT_SHAPE_PLAIN && flags_are_dead(plan, ct_step_end(last), with_carry) ? end
                                                                                                     : NULL;
}

unsigned ct_plan_charge(const CtPlan *plan, const CtStep *last)
{
    enum {
        USUAL_CHARGE = 24,
        USUAL_LENGTH = 4,
        INDIRECT_SHARE = 5,
        RECURSION_REACH = 16 << 10,
        LONGEST_GUESS = 127
    };
    CtShapeKind kind = last->shape.kind;
    /* An interpreter has so many of these that some can charge for the rest. */
    if (kind == CT_SHAPE_CALL_INDIRECT || kind == CT_SHAPE_JUMP_INDIRECT || last->was_indirect)
        return last->address % CT_PAGE % INDIRECT_SHARE == 0 ? INDIRECT_SHARE * USUAL_CHARGE : 0;
    if (kind == CT_SHAPE_CALL)
        return last->address - last->target < RECURSION_REACH ? USUAL_CHARGE : 0;
    if (!is_direct_branch(last) || last->target > last->address)
        return 0;
    for (const CtStep *step = last; step >= plan->steps; step--)
        if (step->address == last->target)
            return CT_MIN(last - step + 1, LONGEST_GUESS);
    /* From further away it is as likely to be a rare path's way back as a long loop. */
    uint64_t distance = (last->address - last->target) / USUAL_LENGTH + 1;
    return distance < LONGEST_GUESS ? distance : USUAL_CHARGE;
}

/* Raising a counter in memory takes about eight cycles, and waits for the time before. */
unsigned ct_plan_copies(const CtPlan *plan, const CtStep *first, const CtStep *end)
{
    enum {
        TIGHT = 14,
        SHORT = 28
    };
    const CtStep *last = end - 1;
    if (last == first || last->shape.kind != CT_SHAPE_BRANCH || last->target != first->address ||
        plan->changeable)
        return 1;
    return end - first <= TIGHT ? 4 : end - first <= SHORT ? 2 : 1;
}
