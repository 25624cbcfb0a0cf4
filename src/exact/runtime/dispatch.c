#include "exact/runtime/dispatch.h"

#include <asm/prctl.h>
#include <signal.h>

#include "exact/runtime/intervals.h"
#include "exact/runtime/journal.h"
#include "exact/runtime/signals.h"
#include "exact/runtime/syscalls.h"
#include "exact/runtime/translate.h"

#define VSYSCALL_PAGE 0xffffffffff600000

_Noreturn void ct_give_up(CtContext *context, CtObstacle obstacle)
{
    uint64_t address = context->machine.pc;
    ct_lock();
    const CtRegion *region = ct_region_at(address);
    CtObstacleRecord *record = ct_journal_begin(CT_JOURNAL_OBSTACLE, sizeof *record);
    if (record) {
        *record =
            (CtObstacleRecord){record->record, address, region ? region->module : 0, context->slot, obstacle};
        ct_journal_commit(record);
    }
    ct_unlock();
    ct_context_header(context)->state = CT_THREAD_ENDING;
    CT_SYSCALL(SYS_arch_prctl, ARCH_SET_GS, context->gs_base);
    CT_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &context->mask, 0, sizeof context->mask);
    ct_gate_native(&context->machine);
}

/* Says why there is no entry: an address that cannot be fetched, or else an obstacle. */
typedef struct {
    bool faults;
    uint64_t address;
    CtObstacle obstacle;
} Failure;

static CtEntry *find_or_translate(uint64_t address, CtEntryKind kind, Failure *failure)
{
    static CtPlan plan;
    CtEntry *entry = ct_cache_find(address, kind);
    if (entry)
        return entry;
    CtRegion *region = ct_region_at(address);
    if (!region) {
        *failure = (Failure){CT_PAGE_START(address) != VSYSCALL_PAGE, address, CT_OBSTACLE_VSYSCALL};
        return NULL;
    }
    ct_plan_fragment(region, address, &plan);
    if (plan.count == 0) {
        CtShapeKind why = plan.steps[0].shape.kind;
        *failure = (Failure){why == CT_SHAPE_TRUNCATED, region->end,
                             why == CT_SHAPE_32_BIT ? CT_OBSTACLE_32_BIT_CODE : CT_OBSTACLE_INSTRUCTION};
        return NULL;
    }
    *failure = (Failure){.obstacle = CT_OBSTACLE_FULL};
    return ct_translate(&plan, kind) ? ct_cache_find(address, kind) : NULL;
}

static _Noreturn void go_on(CtContext *context, uint32_t exit, CtEntryKind kind)
{
    Failure failure;
    ct_lock();
    CtEntry *entry = find_or_translate(context->machine.pc, kind, &failure);
    if (entry) {
        ct_cache_connect(exit, entry);
        context->resume = (uint64_t)ct_cache_code(entry->host + entry->body_at);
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
    go_on(context, CT_EXIT_DETOUR, CT_ENTRY_BLOCK);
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
        go_on(context, exit, exit == CT_EXIT_MISS ? CT_ENTRY_PAD : CT_ENTRY_BLOCK);
    const CtLink *link = ct_cache_link(exit);
    context->machine.pc = link->target;
    if (link->kind == CT_LINK_BRANCH)
        go_on(context, exit, CT_ENTRY_BLOCK);
    if (link->kind == CT_LINK_INTERVAL) {
        ct_interval_close(context);
        resume_after(context, link);
    }
    if (link->kind == CT_LINK_STALE) {
        ct_lock();
        ct_cache_discard_at(link->operand);
        ct_unlock();
    } else if (!ct_syscall_emulate(context)) {
        resume_after(context, link);
    }
    ct_continue(context, link->target);
}
