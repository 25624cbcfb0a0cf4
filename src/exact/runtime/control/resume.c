#include "exact/runtime/control/resume.h"

#include <asm/prctl.h>
#include <signal.h>

#include "exact/runtime/base/journal.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/cache/sites.h"
#include "exact/runtime/control/edges.h"
#include "exact/runtime/control/signal_actions.h"
#include "exact/runtime/control/tiers.h"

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

/* A tail call leaves the stack as a call does, which is half way between two multiples of 16. */
static bool is_switch(const CtContext *context)
{
    enum {
        STACK_ALIGNMENT = 16
    };
    CtSite *site = ct_site(context->site);
    site->is_switch |= site->is_jump && context->machine.registers[CT_RSP] % STACK_ALIGNMENT == 0;
    return site->is_switch;
}

static void count_edge(CtContext *context, uint64_t target, bool with_pad)
{
    CtTranslationFailure ignored;
    if (ct_tiers_find_entry(target, with_pad, &ignored))
        ct_edges_count(context, ct_entry_find_best(target));
    context->site = CT_NO_SITE;
}

_Noreturn void ct_resume(CtContext *context, uint32_t exit)
{
    CtTranslationFailure failure;
    bool has_missed = exit == CT_EXIT_MISS;
    ct_lock();
    /* Regions will not count a switch, and make it a pad of their own where its fragments have one. */
    bool is_indirect = has_missed && (context->site == CT_NO_SITE || is_switch(context));
    if (context->site != CT_NO_SITE)
        count_edge(context, has_missed ? context->machine.pc : context->site_target, is_indirect);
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
    ct_resume(context, CT_EXIT_DETOUR);
}
