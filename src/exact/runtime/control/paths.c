/* A longjmp or an exception leaves dead entries on the shadow stack. They show when it is cleaned, because a
 * later call, or the thread itself, is not below them on the real stack. The rare one that a grown frame
 * hides is found when the result is read, since its call does not lead to the next. */
#include "exact/runtime/control/paths.h"

#include "exact/counter_plan.h"
#include "exact/runtime/base/journal.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/plan/cycles.h"

enum {
    /* In instructions. The period is a share of the thread's age, so a long run has few more samples. */
    SHORTEST_PERIOD = 10000,
    AGE_SHARE = 8192,
    LONGEST_UNCLEANED = 4 * CT_SHADOW_ENTRIES, /* so that dead entries cannot fill the ring */
};

/* In place of a block. Its handler may be on another stack, so the entry says nothing about earlier ones. */
#define SIGNAL CT_NO_BLOCK

static uint32_t next_random(CtPathSampling *paths)
{
    paths->dither = paths->dither * 1664525 + 1013904223;
    return paths->dither;
}

static void schedule(CtPathSampling *paths)
{
    int64_t period = CT_MAX(paths->age / AGE_SHARE, SHORTEST_PERIOD);
    paths->sampled_at = paths->age;
    paths->due_at = paths->age + period / 2 + period * (next_random(paths) >> 16) / (1 << 16);
}

/* Leaves only the live entries, which are not under `lowest`, and gives the first. */
static uint16_t clean(CtContext *context, uint64_t lowest)
{
    CtShadowStack *shadow = ct_context_shadow(context);
    uint16_t top = context->paths.top;
    uint16_t bottom = top - 1;
    uint16_t live = top;
    for (; bottom != top && shadow->stack_pointers[bottom]; bottom--) {
        if (shadow->stack_pointers[bottom] < lowest)
            continue;
        live--;
        shadow->stack_pointers[live] = shadow->stack_pointers[bottom];
        shadow->blocks[live] = shadow->blocks[bottom];
        lowest = shadow->blocks[live] == SIGNAL ? 0 : shadow->stack_pointers[live] + 1;
    }
    shadow->stack_pointers[bottom++] = 0;
    if (live == bottom)
        return bottom;
    for (context->paths.top = bottom; live != top; live++)
        ct_context_push_call(context, shadow->stack_pointers[live], shadow->blocks[live]);
    return bottom;
}

void ct_paths_start(CtContext *context, CtContext *parent)
{
    if (!ct_control()->samples_paths)
        return;
    /* The first sample is due at once, and shows where the thread starts. */
    context->paths = (CtPathSampling){.dither = context->slot};
    ct_context_push_call(context, 0, CT_NO_BLOCK);
    if (!parent)
        return;
    const CtShadowStack *shadow = ct_context_shadow(parent);
    for (uint16_t entry = clean(parent, parent->machine.registers[CT_RSP]);
         entry != (uint16_t)parent->paths.top; entry++)
        ct_context_push_call(context, shadow->stack_pointers[entry], shadow->blocks[entry]);
}

void ct_paths_limit_budget(CtContext *context)
{
    if (!ct_control()->samples_paths)
        return;
    int32_t limit = CT_MIN(context->paths.due_at - context->paths.age, LONGEST_UNCLEANED);
    context->paths.charged = CT_MIN(context->budget, limit);
    context->reserve += context->budget - context->paths.charged;
    context->budget = context->paths.charged;
}

static CtCycleDraw draw(CtContext *context, const CtTranslationRecord *translation, const CtLink *link)
{
    CtPosition position = ct_translation_position(translation, link->position);
    if (translation->record.kind != CT_JOURNAL_REGION)
        return (CtCycleDraw){position.block, 0, 1};
    CtCounterPlan plan = ct_translation_plan(translation);
    return ct_cycle_draw(&plan, link->counter, next_random(&context->paths));
}

static void write_path(CtContext *context, uint16_t first, const CtInlinedCall *calls, CtCycleDraw drawn)
{
    const uint32_t *blocks = ct_context_shadow(context)->blocks;
    unsigned length = (uint16_t)(context->paths.top - first);
    unsigned inlined = drawn.call ? calls[drawn.call].depth : 0;
    unsigned kept = CT_MIN(length, CT_PATH_LIMIT - inlined);
    CtPathRecord *record =
        ct_journal_begin(CT_JOURNAL_PATH, sizeof *record + (kept + inlined) * sizeof *record->calls);
    if (!record)
        return;
    *record = (CtPathRecord){record->record, ct_now(),
                             drawn.sign * (context->paths.age - context->paths.sampled_at), context->slot,
                             drawn.block};
    for (unsigned i = 0; i < kept; i++) {
        uint32_t call = blocks[(uint16_t)(first + i + (i < kept / 2 ? 0 : length - kept))];
        if (call == SIGNAL)
            record->depth = 0;
        else
            record->calls[record->depth++] = call;
    }
    for (unsigned call = drawn.call; call; call = calls[call].caller)
        record->calls[record->depth + calls[call].depth - 1] = calls[call].block;
    record->depth += inlined;
    ct_journal_commit(record);
}

void ct_paths_sample(CtContext *context, const CtTranslationRecord *translation, const CtLink *link)
{
    if (!ct_control()->samples_paths)
        return;
    CtPathSampling *paths = &context->paths;
    paths->age += paths->charged - context->budget;
    bool is_inlined = ct_translation_position(translation, link->position).call;
    uint16_t first = clean(context, is_inlined ? paths->inlined[0] + 1 : context->machine.registers[CT_RSP]);
    if (paths->age < paths->due_at)
        return;
    if (ct_recorder_is_alive()) {
        ct_lock();
        write_path(context, first, ct_translation_calls(translation), draw(context, translation, link));
        ct_unlock();
    }
    schedule(paths);
}

void ct_paths_name_call(CtContext *context, uint32_t counter)
{
    uint16_t newest = context->paths.top - 1;
    if (ct_control()->samples_paths && ct_context_shadow(context)->blocks[newest] != SIGNAL)
        ct_context_shadow(context)->blocks[newest] = counter;
}

void ct_paths_enter_handler(CtContext *context, uint64_t stack_pointer)
{
    if (ct_control()->samples_paths)
        ct_context_push_call(context, stack_pointer, SIGNAL);
}
