/* A longjmp or an exception leaves dead entries on the shadow stack. They show when it is cleaned, because a
 * later call, or the thread itself, is not below them on the real stack. The rare one that a grown frame
 * hides is found when the result is read, since its call does not lead to the next. */
#include "exact/runtime/control/paths.h"

#include "exact/counter_plan.h"
#include "exact/runtime/base/journal.h"
#include "exact/runtime/base/pool.h"

enum {
    /* In instructions. The period is a share of the thread's age, so a long run has few more samples. */
    SHORTEST_PERIOD = 10000,
    AGE_SHARE = 8192,
    LONGEST_UNCLEANED = 4 * CT_SHADOW_ENTRIES, /* so that dead entries cannot fill the ring */
};

/* In place of a block. Its handler may be on another stack, so the entry says nothing about earlier ones. */
#define SIGNAL CT_NO_BLOCK

static void schedule(CtPathSampling *paths)
{
    paths->dither = paths->dither * 1664525 + 1013904223;
    int64_t period = CT_MAX(paths->age / AGE_SHARE, SHORTEST_PERIOD);
    paths->sampled_at = paths->age;
    paths->due_at = paths->age + period / 2 + period * (paths->dither >> 16) / (1 << 16);
}

static void push(CtContext *context, uint64_t stack_pointer, uint32_t block)
{
    uint16_t entry = context->paths.top++;
    ct_context_shadow(context)->stack_pointers[entry] = stack_pointer;
    ct_context_shadow(context)->blocks[entry] = block;
}

/* Leaves only the live entries, and gives the first. */
static uint16_t clean(CtContext *context)
{
    CtShadowStack *shadow = ct_context_shadow(context);
    uint16_t top = context->paths.top;
    uint16_t bottom = top - 1;
    uint16_t live = top;
    for (uint64_t lowest = context->machine.registers[CT_RSP];
         bottom != top && shadow->stack_pointers[bottom]; bottom--) {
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
        push(context, shadow->stack_pointers[live], shadow->blocks[live]);
    return bottom;
}

void ct_paths_start(CtContext *context, CtContext *parent)
{
    if (!ct_control()->samples_paths)
        return;
    /* The first sample is due at once, and shows where the thread starts. */
    context->paths = (CtPathSampling){.dither = context->slot};
    push(context, 0, CT_NO_BLOCK);
    if (!parent)
        return;
    const CtShadowStack *shadow = ct_context_shadow(parent);
    for (uint16_t entry = clean(parent); entry != (uint16_t)parent->paths.top; entry++)
        push(context, shadow->stack_pointers[entry], shadow->blocks[entry]);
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

static void write_path(CtContext *context, uint16_t first, uint32_t block)
{
    const uint32_t *blocks = ct_context_shadow(context)->blocks;
    unsigned length = (uint16_t)(context->paths.top - first);
    unsigned kept = CT_MIN(length, CT_PATH_LIMIT);
    CtPathRecord *record = ct_journal_begin(CT_JOURNAL_PATH, sizeof *record + kept * sizeof *record->calls);
    if (!record)
        return;
    *record = (CtPathRecord){record->record, ct_now(), context->paths.age - context->paths.sampled_at,
                             context->slot, block};
    for (unsigned i = 0; i < kept; i++) {
        uint32_t call = blocks[(uint16_t)(first + i + (i < kept / 2 ? 0 : length - kept))];
        if (call == SIGNAL)
            record->depth = 0;
        else
            record->calls[record->depth++] = call;
    }
    ct_journal_commit(record);
}

void ct_paths_sample(CtContext *context, uint32_t block)
{
    if (!ct_control()->samples_paths)
        return;
    CtPathSampling *paths = &context->paths;
    paths->age += paths->charged - context->budget;
    uint16_t first = clean(context);
    if (paths->age < paths->due_at)
        return;
    if (ct_recorder_is_alive()) {
        ct_lock();
        write_path(context, first, block);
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
        push(context, stack_pointer, SIGNAL);
}
