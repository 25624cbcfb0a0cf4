/* Decides what to do when a thread has left translated code. ct_dispatch (context.h) is the way in. */
#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/watches.h"
#include "exact/runtime/control/intervals.h"
#include "exact/runtime/control/markers.h"
#include "exact/runtime/control/paths.h"
#include "exact/runtime/control/resume.h"
#include "exact/runtime/process/syscalls.h"
#include "exact/runtime/simulation/simulation.h"
#include "exact/runtime/x86_64/recover.h"

static _Noreturn void resume_after(CtContext *context, const CtLink *link)
{
    context->resume = (uint64_t)ct_cache_code(link->operand + sizeof(int32_t));
    ct_gate_leave();
}

static void renew_budget(CtContext *context, const CtLink *link)
{
    const CtTranslationRecord *translation = ct_cache_translation(link->translation);
    ct_paths_sample(context, translation, link);
    ct_settle_counters(context, translation, link->position, 1);
    if (ct_interval_is_over(context))
        ct_simulation_publish(context);
    ct_interval_close(context);
    ct_markers_follow_others(context);
    ct_settle_counters(context, translation, link->position, -1);
}

static void on_watch(CtContext *context, const CtWatchedFunction *function)
{
    ct_simulation_publish(context);
    ct_markers_call(context, function);
}

_Noreturn void ct_dispatch(CtContext *context)
{
    uint32_t exit = context->exit;
    if (exit < CT_EXIT_FIRST_LINK)
        ct_resume(context, exit);
    const CtLink *link = ct_link_of_exit(exit);
    context->machine.pc = link->target;
    switch (link->kind) {
    case CT_LINK_BRANCH:
        ct_resume(context, exit);
    case CT_LINK_INTERVAL:
        renew_budget(context, link);
        resume_after(context, link);
    case CT_LINK_WATCH:
        context->machine.pc = link->watched;
        if (ct_watch_pass(context, link->operand + sizeof(int32_t)))
            on_watch(context, &ct_control()->watched[link->function - 1]);
        resume_after(context, link);
    case CT_LINK_TRACE:
        ct_simulation_replay(context);
        resume_after(context, link);
    case CT_LINK_GUARD:
        context->machine.pc = (uint64_t)ct_cache_code(link->operand);
        ct_recover(context, &context->machine);
        ct_continue(context, context->machine.pc);
    case CT_LINK_STALE:
        ct_lock();
        ct_cache_discard_at(link->operand);
        ct_unlock();
        ct_continue(context, link->target);
    default:
        ct_simulation_publish(context);
        if (!ct_syscall_emulate(context))
            resume_after(context, link);
        ct_continue(context, link->target);
    }
}
