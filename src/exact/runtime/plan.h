/* Chooses the program's code that is translated together, cuts it into blocks and places their counters. */
#pragma once

#include "exact/runtime/regions.h"
#include "exact/shape.h"

enum {
    CT_PLAN_LIMIT = 250, /* instructions */
};

typedef struct {
    uint64_t address;
    uint64_t target; /* of a direct branch */
    CtShape shape;
    bool was_indirect; /* through constant data, so it is taken for a direct branch */
    bool starts_block;
    bool starts_loop;
} CtStep;

typedef struct {
    CtStep steps[CT_PLAN_LIMIT];
    size_t count;
    CtRegion *region;
    bool changeable; /* its bytes may change at any time, so each block must check them */
    uint64_t end;    /* of the memory that may be read */
    uint64_t low;    /* the bytes that have been relied on */
    uint64_t high;
    /* Changeable code is read once, so that what is decoded, copied, checked and recorded is the same. */
    uint8_t snapshot[CT_PLAN_LIMIT * CT_LONGEST_INSTRUCTION];
    const uint8_t *code;
} CtPlan;

/* If no instruction at `address` can be translated, `count` is 0 and the first step's shape says why. */
void ct_plan_fragment(CtRegion *region, uint64_t address, CtPlan *plan);

/* The step of the block `first` to `end` before which `inc` harms no flag; `with_carry`, nor does `sub`.
 * It may be `end`, or NULL. */
const CtStep *ct_plan_counter(CtPlan *plan, const CtStep *first, const CtStep *end, bool with_carry);

/* What the block that ends with `last` takes from its thread's budget: a guess at the instructions since the
 * block that did so before, or 0. Loops and recursion always take some. */
unsigned ct_plan_charge(const CtPlan *plan, const CtStep *last);

/* How many copies of the block `first` to `end` to run in turn, each with its own counter. */
unsigned ct_plan_copies(const CtPlan *plan, const CtStep *first, const CtStep *end);

static inline uint64_t ct_step_end(const CtStep *step)
{
    return step->address + step->shape.length;
}

static inline const uint8_t *ct_plan_code(const CtPlan *plan, const CtStep *step)
{
    return plan->code + (step->address - plan->steps[0].address);
}
