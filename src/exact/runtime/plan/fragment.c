/* A fragment keeps the compiler's layout: it runs on through conditional branches and calls, and past a jump
 * if an earlier branch leads there. So most branches that fell through still do, and the runtime is entered
 * far less often than once a block. Code that is translated in vain keeps a count of 0. */
#include "exact/runtime/plan/fragment.h"

#include "exact/runtime/cache/links.h"

enum {
    USUAL_LIMIT = 100, /* instructions, after which the next block's end is the fragment's */
};

static bool is_direct_branch(const CtDecoded *step)
{
    CtShapeKind kind = step->shape.kind;
    return kind == CT_SHAPE_BRANCH || kind == CT_SHAPE_JUMP || kind == CT_SHAPE_LOOP;
}

static bool is_branched_to(const CtFragment *fragment, uint64_t address)
{
    for (size_t i = 0; i < fragment->count; i++)
        if (is_direct_branch(&fragment->steps[i]) && fragment->steps[i].target == address)
            return true;
    return false;
}

/* Changeable code may store into its own next instruction, which then has to be checked. */
static bool ends_block(const CtFragment *fragment, const CtDecoded *step)
{
    return step->shape.kind >= CT_SHAPE_REPEAT ||
           (fragment->changeable && ct_shape_may_store(ct_fragment_bytes(fragment, step), &step->shape));
}

/* A block that no region can hold ends with a link, which can later lead into one. */
static bool ends_fragment(const CtFragment *fragment, const CtDecoded *step)
{
    CtShapeKind kind = step->shape.kind;
    uint64_t next = ct_step_end(step);
    if (kind == CT_SHAPE_SYSCALL || kind == CT_SHAPE_TRAP || kind == CT_SHAPE_LOOP)
        return true;
    if (kind >= CT_SHAPE_JUMP && !is_branched_to(fragment, next))
        return true;
    return ct_entry_find(next, CT_ENTRY_BLOCK) != NULL;
}

static void mark_targets(CtFragment *fragment, uint64_t end)
{
    for (size_t i = 0; i < fragment->count; i++) {
        uint64_t target = fragment->steps[i].target;
        if (!is_direct_branch(&fragment->steps[i]) || target < fragment->steps[0].address || target >= end)
            continue;
        for (size_t j = 0; j < fragment->count; j++)
            fragment->steps[j].starts_block |= fragment->steps[j].address == target;
    }
}

/* An instruction may lie across two mappings, so a fragment at the end of one reads a little on. */
static void set_bounds(CtProgramMapping *mapping, uint64_t address, CtFragment *fragment)
{
    bool is_at_end = mapping->end - address < CT_LONGEST_INSTRUCTION;
    CtProgramMapping *next = is_at_end ? ct_code_mapping_at(mapping->end) : NULL;
    fragment->mapping = mapping;
    fragment->end = next ? address + CT_LONGEST_INSTRUCTION : mapping->end;
    fragment->changeable = ct_mapping_is_changeable(mapping) || (next && ct_mapping_is_changeable(next));
    mapping->translated = true;
    if (next)
        next->translated = true;
    fragment->code = (const uint8_t *)address;
    if (fragment->changeable) {
        /* A shared file may end before its mapping does, and reading there would be fatal. */
        uint64_t page_end = CT_ALIGN(address + CT_LONGEST_INSTRUCTION, CT_PAGE);
        fragment->end = CT_MIN(CT_MIN(fragment->end, page_end), address + sizeof fragment->snapshot);
        fragment->code = memcpy(fragment->snapshot, fragment->code, fragment->end - address);
    }
}

void ct_fragment_read(CtProgramMapping *mapping, uint64_t address, CtFragment *fragment)
{
    set_bounds(mapping, address, fragment);
    fragment->dependencies.count = 0;
    uint64_t block = address;
    for (fragment->count = 0; fragment->count < CT_FRAGMENT_LIMIT;) {
        CtDecoded *step = &fragment->steps[fragment->count];
        *step = (CtDecoded){.address = address, .starts_block = address == block};
        ct_decode(ct_fragment_bytes(fragment, step), fragment->end - address, NULL, step);
        if (step->shape.kind >= CT_SHAPE_32_BIT)
            break;
        fragment->count++;
        address = ct_step_end(step);
        if (ends_block(fragment, step)) {
            block = address;
            if (fragment->count >= USUAL_LIMIT || ends_fragment(fragment, step))
                break;
        }
    }
    ct_dependencies_add(&fragment->dependencies, fragment->steps[0].address, address);
    mark_targets(fragment, address);
}

unsigned ct_fragment_charge(const CtFragment *fragment, const CtDecoded *last)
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
    if (kind == CT_SHAPE_CALL_INDIRECT || kind == CT_SHAPE_JUMP_INDIRECT)
        return last->address % CT_PAGE % INDIRECT_SHARE == 0 ? INDIRECT_SHARE * USUAL_CHARGE : 0;
    if (kind == CT_SHAPE_CALL)
        return last->address - last->target < RECURSION_REACH ? USUAL_CHARGE : 0;
    if (!is_direct_branch(last) || last->target > last->address)
        return 0;
    for (const CtDecoded *step = last; step >= fragment->steps; step--)
        if (step->address == last->target)
            return CT_MIN(last - step + 1, LONGEST_GUESS);
    /* From further away it is as likely to be a rare path's way back as a long loop. */
    uint64_t distance = (last->address - last->target) / USUAL_LENGTH + 1;
    return distance < LONGEST_GUESS ? distance : USUAL_CHARGE;
}
