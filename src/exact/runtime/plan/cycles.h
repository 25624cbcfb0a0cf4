/* What a region's counter stands for when paths are sampled. Its cycle (counter_plan.h) may run through
 * several inlined calls, and adds to the counts of some blocks and takes from others. A sample is of one of
 * those blocks, drawn by its instructions, and has its sign. So on average the samples add up to each block's
 * instructions. */
#pragma once

#include "exact/counter_plan.h"

typedef struct {
    uint32_t block;
    uint8_t call;
    int8_t sign;
} CtCycleDraw;

/* The instructions of its blocks, whatever their signs, which is what each count must charge. */
int32_t ct_cycle_weight(const CtCounterPlan *plan, unsigned counter);

/* The cycle must have some weight. */
CtCycleDraw ct_cycle_draw(const CtCounterPlan *plan, unsigned counter, uint32_t random);
