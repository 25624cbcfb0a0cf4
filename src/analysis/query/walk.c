#include "analysis/query/walk.h"

#include "analysis/calls/call_tally.h"
#include "analysis/code/block.h"
#include "analysis/code/loop_counts.h"
#include "analysis/code/spin_finder.h"
#include "analysis/query/blame.h"
#include "analysis/runs/repeats.h"
#include "analysis/tally/own_time.h"

typedef struct {
    const CtWalk *walk;
    CtResult *result;
    CtBlames *blames; /* NULL if nothing is to be corrected */
    CtBlockReader *block;
    CtSpinFinder *spin;
} Walker;

static void place(const Walker *walker, CtId function, uint64_t address, CtPoint *point)
{
    point->position =
        ct_needs(walker->walk->needs, CT_NEED_SOURCE)
            ? ct_position_at(walker->result, function, address, walker->walk->no_inline || point->is_entry)
            : (CtSourcePosition){function, address};
    if (!ct_needs(walker->walk->needs, CT_NEED_SPIN))
        return;
    CtSpinRule rule = ct_spin_finder_rule(walker->spin, function);
    point->spins =
        rule == CT_SPINS_ALWAYS || (rule == CT_SPINS_IF_ITS_CALLER_DOES && point->key.flags & CT_TALLY_SPINS);
    point->spins |= (point->key.flags & CT_TALLY_BLOCKED) != 0;
}

static void visit_at(const Walker *walker, CtId function, uint64_t address, CtPoint point)
{
    place(walker, function, address, &point);
    CtWork work;
    if (ct_needs(walker->walk->needs, CT_NEED_WORK))
        point.work = ct_classify_at(walker->result, function, address, &work) ? &work : NULL;
    walker->walk->visit(&point, walker->walk->data);
}

static void visit_loop_counts(const Walker *walker, CtLoopCounts *counts, const CtPoint *block)
{
    size_t count;
    const CtLocation *start = ct_result_location(walker->result, block->key.location);
    const CtLoopTerm *terms = ct_loop_counts_terms(counts, start, block->key.extent, &count);
    double executions = block->value;
    for (size_t i = 0; i < count && executions != 0; i++) {
        CtPoint point = *block;
        point.value = 0;
        place(walker, start->function, terms[i].loop->position.address, &point);
        point.position = terms[i].loop->position;
        while (walker->walk->no_inline && point.position.inlined)
            ct_position_step_out(walker->result, &point.position);
        point.entries = executions * terms[i].entries;
        point.iterations = executions * terms[i].iterations;
        walker->walk->visit(&point, walker->walk->data);
    }
}

static void visit_block(const Walker *walker, CtPoint point)
{
    ct_block_reader_read(walker->block, walker->result, point.key.location, point.key.extent);
    CtId function = ct_result_location(walker->result, point.key.location)->function;
    double executions = point.value;
    for (guint i = 0; i < walker->block->instructions->len; i++) {
        const CtBlockInstruction *instruction =
            &g_array_index(walker->block->instructions, CtBlockInstruction, i);
        place(walker, function, instruction->address, &point);
        point.work = instruction->decoded ? &instruction->work : NULL;
        point.part = instruction->count;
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
    const CtBlamedShare *shares =
        ct_blames_find(walker->blames, whole->key.location, whole->key.origin, &count);
    for (const CtBlamedShare *share = shares; share < shares + count; share++) {
        double weight = (double)share->steps / CT_SHARE_STEPS;
        CtPoint point = *whole;
        point.part = weight;
        point.shift = share->shift;
        point.value *= weight;
        point.samples *= weight;
        point.squares *= weight;
        point.marks = 1U << share->blame;
        shift_stack(walker, share->shift, &point);
        visit_at(walker, share->function, share->address, point);
    }
}

static unsigned all_needs(const CtWalk *walk)
{
    return walk->needs | (ct_needs(walk->needs, CT_NEED_PHASE) ? CT_NEED_SPIN : 0);
}

CtScope ct_walk_scope(const CtWalk *walk, guint result_index)
{
    return (CtScope){all_needs(walk), .phases = walk->phases ? walk->phases->maps[result_index] : NULL};
}

static void walk_entries(const CtWalk *asked, CtResult *result, guint result_index, CtId id,
                         const GPtrArray *entries, CtBlames *blames, const double *doubts)
{
    CtWalk walk = *asked;
    walk.needs = all_needs(asked);
    const CtEvent *event = ct_result_event(result, id);
    double scale = ct_event_weight(result, event);
    bool sampled = event->method == CT_METHOD_SAMPLED;
    CtLoopFinder *loops = ct_needs(walk.needs, CT_NEED_LOOP) ? ct_loop_finder_of(result) : NULL;
    g_auto(CtBlockReader) block = ct_block_reader();
    g_auto(CtSpinFinder) spin = ct_spin_finder(result);
    Walker walker = {&walk, result, blames, &block, &spin};

    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        if (entry->key.flags & CT_SAMPLE_ADDED_CODE)
            continue;
        CtPoint point = {result, result_index, event->run, entry->key, .value = entry->value * scale};
        point.part = 1;
        point.is_entry = event->kind == CT_EVENT_EDGES;
        point.axis = walk.axis;
        point.phases = walk.phases;
        point.loops = loops;
        if (sampled || event->is_level) {
            point.samples = entry->count;
            point.squares = entry->squares * scale * scale;
        }
        const CtLocation *location = ct_result_location(result, entry->key.location);
        point.doubt = doubts ? doubts[location->function] : 0;
        if (entry->key.extent)
            visit_block(&walker, point);
        else if (blames && !(entry->key.flags & CT_SAMPLE_PRECISE))
            visit_blamed(&walker, &point);
        else
            visit_at(&walker, location->function, location->address, point);
    }
}

void ct_walk_entries(const CtWalk *asked, CtResult *result, guint result_index, CtId id,
                     const GPtrArray *entries)
{
    walk_entries(asked, result, result_index, id, entries, NULL, NULL);
}

void ct_walk_loop_counts(const CtWalk *asked, CtResult *result, guint result_index, CtId id,
                         const GPtrArray *entries)
{
    CtWalk walk = *asked;
    walk.needs = all_needs(asked);
    if (!ct_needs(walk.needs, CT_NEED_LOOP_COUNTS))
        return;
    CtLoopCounts *counts = ct_loop_counts_start(result);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        ct_loop_counts_add(counts, ct_result_location(result, entry->key.location), entry->key.extent,
                           entry->value);
    }
    const CtEvent *event = ct_result_event(result, id);
    double scale = ct_event_weight(result, event);
    g_auto(CtSpinFinder) spin = ct_spin_finder(result);
    Walker walker = {&walk, result, .spin = &spin};
    CtPoint point = {result,
                     result_index,
                     event->run,
                     .axis = walk.axis,
                     .phases = walk.phases,
                     .loops = ct_loop_finder_of(result)};
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        point.key = entry->key;
        point.value = entry->value * scale;
        if (entry->key.extent)
            visit_loop_counts(&walker, counts, &point);
    }
}

void ct_walk_event(const CtWalk *walk, CtResult *result, guint result_index, CtId id)
{
    const CtEvent *event = ct_result_event(result, id);
    if (ct_event_is_left_out(result, event))
        return;
    CtScope scope = ct_walk_scope(walk, result_index);
    bool corrects = event->method == CT_METHOD_SAMPLED && !walk->raw_skid && event->skid != CT_SKID_NONE &&
                    ct_needs(scope.needs, CT_NEED_CODE);
    g_autofree double *doubts = ct_own_time_doubts(result, id);
    scope.needs |= doubts ? CT_NEED_CODE : 0;
    scope.axis = walk->axis ? walk->axis : &(CtAxis){1, (uint64_t[]){walk->from, walk->to}};
    g_autoptr(GPtrArray) entries = ct_tally_with_calls(result, id, &scope);
    CtBlames *blames =
        corrects ? ct_blames_of(result, id, ct_scope_is_whole_run(&scope) ? entries : NULL) : NULL;
    walk_entries(walk, result, result_index, id, entries, blames, doubts);
    ct_walk_loop_counts(walk, result, result_index, id, entries);
}
