#include "exact/runtime/control/markers.h"

#include <sys/mman.h>

#include "exact/runtime/base/contexts.h"
#include "exact/runtime/control/log.h"

enum {
    LONGEST_BACKLOG = 8 << 20, /* a cut cannot be put off, so past this it waits for the recorder */
    WAIT_MS = 1,
};

typedef struct {
    CtMarkerAction action;
    const char *name;
    size_t length;
} Marker;

typedef struct {
    uint8_t *end;
    uint32_t after_last; /* counter */
} Cut;

static void write_changes(CtContext *context, uint32_t first, void *data)
{
    Cut *cut = data;
    const volatile int64_t *counters = ct_context_counters(context);
    int64_t *at_cut = context->markers.at_cut.start;
    for (uint32_t counter = first; counter < first + CT_COUNTER_GROUP; counter++) {
        int64_t change = counters[counter] - at_cut[counter];
        if (!change)
            continue;
        at_cut[counter] += change;
        cut->end = ct_log_put(ct_log_put(cut->end, counter + 1 - cut->after_last), ct_log_encode(change));
        cut->after_last = counter + 1;
    }
}

static void forget_group(CtContext *context, uint32_t first, void *data __attribute__((unused)))
{
    int64_t *at_cut = context->markers.at_cut.start;
    for (uint32_t counter = first; counter < first + CT_COUNTER_GROUP; counter++)
        if (at_cut[counter])
            at_cut[counter] = 0;
}

void ct_markers_forget_cuts(CtContext *context)
{
    if (context->markers.cut_counters)
        ct_log_visit_groups(context, context->markers.cut_counters, false, forget_group, NULL);
    context->markers.cut_counters = 0;
}

void ct_markers_start(CtContext *context, bool was_forked)
{
    ct_markers_forget_cuts(context);
    CtArena at_cut = {(char *)context + CT_CONTEXT_AT_CUT, CT_COUNTER_LIMIT * sizeof(int64_t),
                      PROT_READ | PROT_WRITE, .size = context->markers.at_cut.size};
    context->markers = (CtThreadMarkers){at_cut, .is_paused = ct_control()->pauses.is_paused};
    context->watch = (CtWatchPassing){0};
    ct_context_header(context)->starts_paused = context->markers.is_paused;
    ct_context_header(context)->was_forked = was_forked;
}

/* False if it has to wait for the recorder. The caller holds the log's lock. */
static bool try_cut(CtContext *context, const Marker *marker, bool has_lock)
{
    if (!ct_recorder_is_alive())
        return true;
    uint32_t count = ct_cache_counter_count();
    uint64_t backlog = ct_log_backlog(context);
    uint8_t *start =
        backlog > LONGEST_BACKLOG ? NULL : ct_log_reserve(context, count, CT_NEED_ESSENTIAL, has_lock);
    if (!start && backlog > 0)
        return false;
    if (!start ||
        !ct_arena_grow(&context->markers.at_cut, CT_ALIGN(count, CT_COUNTER_GROUP) * sizeof(int64_t))) {
        ct_control()->has_lost = true;
        return true;
    }
    context->markers.cut_counters = count;
    Cut cut = {ct_log_put(start, ct_now())};
    ct_log_visit_groups(context, count, false, write_changes, &cut);
    cut.end = ct_log_put(ct_log_put(ct_log_put(cut.end, 0), marker->action), marker->length);
    memcpy(cut.end, marker->name, marker->length);
    CtLogHeader *log = &ct_context_header(context)->log;
    __atomic_store_n(&log->written, log->written + (cut.end + marker->length - start), __ATOMIC_RELEASE);
    return true;
}

static void wait_briefly(void)
{
    CT_SYSCALL(SYS_poll, 0, 0, WAIT_MS);
}

static void cut(CtContext *context, const Marker *marker)
{
    ct_log_lock(context);
    while (!try_cut(context, marker, false))
        wait_briefly();
    ct_log_unlock(context);
}

/* The caller holds the runtime's lock. */
static bool try_pausing(CtContext *context, bool is_paused)
{
    if (!context->slot_size || context->markers.is_paused == is_paused)
        return true;
    if (!ct_log_try_lock(context))
        return false;
    bool is_done = try_cut(context, &(Marker){is_paused ? CT_MARKER_PAUSE : CT_MARKER_RESUME, ""}, true);
    if (is_done)
        context->markers.is_paused = is_paused;
    ct_log_unlock(context);
    return is_done;
}

/* The other threads are cut as they run or sleep, since nothing could stop them without their noticing. */
static void bring_threads_in_line(void)
{
    for (bool is_done = false; !is_done;) {
        is_done = true;
        ct_lock();
        bool is_paused = ct_control()->pauses.is_paused;
        for (CtContext *context = ct_contexts_first(); context; context = context->next)
            is_done &= try_pausing(context, is_paused);
        ct_unlock();
        if (!is_done)
            wait_briefly();
    }
}

static void set_paused(bool is_paused)
{
    ct_lock();
    ct_pauses_set(&ct_control()->pauses, is_paused, ct_now());
    ct_unlock();
    bring_threads_in_line();
}

void ct_markers_follow_others(CtContext *context)
{
    if (context->markers.is_paused != ct_control()->pauses.is_paused)
        bring_threads_in_line();
}

static uint64_t argument(const CtContext *context, unsigned number)
{
    static const uint8_t registers[] = {CT_RDI, CT_RSI, CT_RDX, CT_RCX, CT_R8, CT_R9};
    return context->machine.registers[registers[(number - 1) % sizeof registers]];
}

/* As much of it as can be read. A negative length means that a zero byte ends it. */
static size_t read_name(const CtContext *context, const CtWatchedFunction *function, char *name)
{
    uint32_t given = function->arguments[1] ? argument(context, function->arguments[1]) : UINT32_MAX;
    size_t limit = CT_MIN(given, CT_MARKER_NAME_LIMIT);
    memset(name, 0, CT_MARKER_NAME_LIMIT + 1);
    ct_read_program_string(name, argument(context, function->arguments[0]), limit);
    return strlen(name);
}

/* Whether the last marker was a wrapper, which is now passing its name on, perhaps cut short or as a handle.
 */
static bool is_passed_on(const CtContext *context, const CtWatchedFunction *function, const Marker *marker)
{
    const CtThreadMarkers *last = &context->markers;
    return last->function && last->function != function && last->function->kind == function->kind &&
           context->machine.registers[CT_RSP] <= last->stack && ct_after_prefix(last->name, marker->name);
}

static void mark_region(CtContext *context, const CtWatchedFunction *function, CtMarkerAction action)
{
    char name[CT_MARKER_NAME_LIMIT + 1];
    Marker marker = {action, name, read_name(context, function, name)};
    if (!is_passed_on(context, function, &marker))
        cut(context, &marker);
    context->markers.function = function;
    context->markers.stack = context->machine.registers[CT_RSP];
    memcpy(context->markers.name, name, sizeof name);
}

static CtMarkerAction action_of(const CtContext *context, const CtWatchedFunction *function)
{
    if (function->kind == CT_WATCH_ANY_MARKER)
        return (uint32_t)argument(context, function->arguments[2]);
    if (function->kind != CT_WATCH_LEVEL)
        return function->kind == CT_WATCH_BEGIN ? CT_MARKER_BEGIN : CT_MARKER_END;
    uint32_t level = argument(context, function->arguments[0]);
    return level == 0 ? CT_MARKER_PAUSE : level == 1 ? CT_MARKER_RESUME : CT_MARKER_NONE;
}

void ct_markers_call(CtContext *context, const CtWatchedFunction *function)
{
    CtMarkerAction action = action_of(context, function);
    uint32_t kind = 1U << function->kind;
    if (action != CT_MARKER_NONE && !(ct_control()->marker_kinds & kind))
        __atomic_or_fetch(&ct_control()->marker_kinds, kind, __ATOMIC_RELAXED);
    if (action == CT_MARKER_PAUSE || action == CT_MARKER_RESUME)
        set_paused(action == CT_MARKER_PAUSE);
    else if (action == CT_MARKER_BEGIN || action == CT_MARKER_END)
        mark_region(context, function, action);
}
