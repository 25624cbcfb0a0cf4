#include "exact/runtime/plan/cycles.h"

#include "exact/runtime/cache/cache.h"

typedef struct {
    uint32_t block;
    int16_t instructions; /* negative if the cycle runs against it */
    uint8_t call;
} Step;

typedef struct {
    int32_t weight;
    size_t length;
    Step steps[CT_VERTEX_LIMIT];
} Cycle;

static int32_t magnitude(int32_t amount)
{
    return amount < 0 ? -amount : amount;
}

static void add_step(Cycle *cycle, uint32_t block, unsigned call, int direction)
{
    int instructions = direction * ct_cache_counters()[block].instructions;
    cycle->steps[cycle->length++] = (Step){block, instructions, call};
    cycle->weight += magnitude(instructions);
}

/* A vertex comes after its parent, so the later of two is not their common ancestor. */
static void trace(const CtCounterPlan *plan, unsigned counter, Cycle *cycle)
{
    cycle->weight = 0;
    cycle->length = 0;
    const CtCountedEdge *edge = &plan->edges[counter];
    if (edge->block != CT_NO_BLOCK)
        add_step(cycle, edge->block, edge->call, 1);
    for (unsigned from = edge->from, to = edge->to; from != to;) {
        unsigned *later = from > to ? &from : &to;
        const CtVertex *vertex = &plan->vertices[*later];
        add_step(cycle, vertex->block, vertex->call, from > to ? vertex->direction : -vertex->direction);
        *later = vertex->parent;
    }
}

int32_t ct_cycle_weight(const CtCounterPlan *plan, unsigned counter)
{
    Cycle cycle;
    trace(plan, counter, &cycle);
    return cycle.weight;
}

CtCycleDraw ct_cycle_draw(const CtCounterPlan *plan, unsigned counter, uint32_t random)
{
    Cycle cycle;
    trace(plan, counter, &cycle);
    int32_t left = (int32_t)((uint64_t)random * cycle.weight >> 32);
    for (const Step *step = cycle.steps; step < cycle.steps + cycle.length; step++) {
        left -= magnitude(step->instructions);
        if (left < 0)
            return (CtCycleDraw){step->block, step->call, step->instructions < 0 ? -1 : 1};
    }
    return (CtCycleDraw){0};
}
