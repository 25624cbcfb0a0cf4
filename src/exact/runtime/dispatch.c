#include "exact/runtime/dispatch.h"

#include <asm/prctl.h>
#include <signal.h>

#include "exact/runtime/cache.h"
#include "exact/runtime/intervals.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/mappings.h"
#include "exact/runtime/recover.h"
#include "exact/runtime/signals.h"
#include "exact/runtime/syscalls.h"
#include "exact/runtime/tiers.h"

_Noreturn void ct_give_up(CtContext *context, CtObstacle obstacle)
{
    uint64_t address = context->machine.pc;
    ct_lock();
    const CtProgramMapping *mapping = ct_code_mapping_at(address);
    CtObstacleRecord *record = ct_journal_begin(CT_JOURNAL_OBSTACLE, sizeof *record);
    if (record) {
        *record = (CtObstacleRecord){record->record, address, mapping ? mapping->module : 0, context->slot,
                                     obstacle};
        ct_journal_commit(record);
    }
    ct_unlock();
    ct_context_header(context)->state = CT_THREAD_ENDING;
    CT_SYSCALL(SYS_arch_prctl, ARCH_SET_GS, context->gs_base);
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &context->mask, 0, sizeof context->mask);
    ct_gate_native(&context->machine);
}

static _Noreturn void go_on(CtContext *context, uint32_t exit)
{
    CtTranslationFailure failure;
    bool is_indirect = exit == CT_EXIT_MISS;
    ct_lock();
    CtCacheEntry *entry = ct_tiers_find_entry(context->machine.pc, is_indirect, &failure);
    if (entry) {
        ct_entry_connect(entry, exit);
        context->resume = (uint64_t)ct_cache_code(entry->host + (is_indirect ? entry->body_at : 0));
    }
    ct_unlock();
    if (!entry && !failure.faults)
        ct_give_up(context, failure.obstacle);
    if (!entry) {
        ct_signal_raise_fault(context, failure.address);
        context->resume = (uint64_t)ct_gate_detour;
    }
    ct_gate_leave();
}

_Noreturn void ct_continue(CtContext *context, uint64_t address)
{
    context->machine.pc = address;
    go_on(context, CT_EXIT_DETOUR);
}

static _Noreturn void resume_after(CtContext *context, const CtLink *link)
{
    context->resume = (uint64_t)ct_cache_code(link->operand + sizeof(int32_t));
    ct_gate_leave();
}

_Noreturn void ct_dispatch(CtContext *context)
{
    uint32_t exit = context->exit;
    if (exit < CT_EXIT_FIRST_LINK)
        go_on(context, exit);
    const CtLink *link = ct_link_of_exit(exit);
    uint64_t place = (uint64_t)ct_cache_code(link->operand);
    context->machine.pc = link->target;
    switch (link->kind) {
    case CT_LINK_BRANCH:
        go_on(context, exit);
    case CT_LINK_INTERVAL:
        ct_settle_counters(context, place, 1);
        ct_interval_close(context);
        ct_settle_counters(context, place, -1);
        resume_after(context, link);
    case CT_LINK_GUARD:
        context->machine.pc = place;
        ct_recover(context, &context->machine);
        ct_continue(context, context->machine.pc);
    case CT_LINK_STALE:
        ct_lock();
        ct_cache_discard_at(link->operand);
        ct_unlock();
        ct_continue(context, link->target);
    default:
        if (!ct_syscall_emulate(context))
            resume_after(context, link);
        ct_continue(context, link->target);
    }
}
