#include "collect/session/unmeasured.h"

#include "base/clock.h"
#include "base/notes.h"
#include "collect/perf/registers.h"

enum {
    ROUNDING_PERIODS = 4,
};

static const double ROUNDING_SHARE = 0.02;
/* Events are taken off a process before the end of its exit, which is a good part of a short life. */
static const double EXIT_SHARE = 0.3;
static const uint64_t EXIT_TIME = 50 * CT_NS_PER_MS;

void ct_unmeasured_check(const CtSessionParts *parts, uint64_t seen_time)
{
    uint64_t missing = parts->cpu_time - MIN(seen_time, parts->cpu_time);
    if (parts->target->kind != CT_TARGET_COMMAND || missing < EXIT_TIME ||
        (double)missing < EXIT_SHARE * (double)parts->cpu_time)
        return;
    ct_notes_add(
        parts->notes,
        "%.0f%% of the CPU time was not measured. The kernel stops measuring a process, and all that it "
        "starts, when it executes a setuid, setgid or unreadable program. Start clocktick after that "
        "program, or use a plain copy of it.",
        100.0 * (double)missing / (double)parts->cpu_time);
    ct_writer_mark_partial(parts->writer, parts->run, CT_PARTIAL_PROTECTED);
}

/* How far the samples were behind the CPU time, at a time of the run. */
typedef struct {
    uint64_t time;
    uint64_t missing;
} Shortfall;

struct CtUnsampled {
    const CtSessionParts *parts;
    uint64_t period;
    GArray *shortfalls; /* never falling, from 0 at the start */
};

CtUnsampled *ct_unsampled_new(const CtSessionParts *parts, uint64_t period)
{
    CtUnsampled *unsampled = g_new(CtUnsampled, 1);
    *unsampled = (CtUnsampled){parts, period, g_array_new(false, false, sizeof(Shortfall))};
    Shortfall start = {.time = (uint64_t)(parts->target->delay * CT_NS_PER_SECOND)};
    g_array_append_val(unsampled->shortfalls, start);
    return unsampled;
}

void ct_unsampled_free(CtUnsampled *unsampled)
{
    g_array_unref(unsampled->shortfalls);
    g_free(unsampled);
}

void ct_unsampled_update(CtUnsampled *unsampled, uint64_t sampled_time)
{
    const CtSessionParts *parts = unsampled->parts;
    Shortfall now = {parts->commit_time, parts->cpu_time - MIN(sampled_time, parts->cpu_time)};
    /* What later samples have made up for was only late. */
    Shortfall *earlier = (Shortfall *)unsampled->shortfalls->data;
    for (guint i = unsampled->shortfalls->len - 1; earlier[i].missing > now.missing; i--)
        earlier[i].missing = now.missing;
    g_array_append_val(unsampled->shortfalls, now);
}

static uint64_t total_missing(const CtUnsampled *unsampled)
{
    return g_array_index(unsampled->shortfalls, Shortfall, unsampled->shortfalls->len - 1).missing;
}

bool ct_unsampled_matters(const CtUnsampled *unsampled)
{
    uint64_t missing = total_missing(unsampled);
    return missing > ROUNDING_PERIODS * unsampled->period &&
           (double)missing > ROUNDING_SHARE * (double)unsampled->parts->cpu_time;
}

CtId ct_unmeasured_location(CtWriter *writer, const char *name, CtModuleKind kind)
{
    CtModule module = {name, "", kind, ct_registers_native_arch(), ""};
    CtFunction function = {ct_writer_add_module(writer, &module), 0, name, CT_FUNCTION_UNKNOWN};
    return ct_writer_add_location(writer, &(CtLocation){ct_writer_add_function(writer, &function, NULL), 0});
}

/* In pieces of a period: one heavy sample would widen the error of every share. */
uint64_t ct_unsampled_write(const CtUnsampled *unsampled, CtId event, CtState state)
{
    const CtSessionParts *parts = unsampled->parts;
    CtMeasurement sample = {.event = event,
                            .state = state,
                            .value = (int64_t)unsampled->period,
                            .location =
                                ct_unmeasured_location(parts->writer, "[unsampled]", CT_MODULE_UNKNOWN)};
    uint64_t written = 0;
    for (guint i = 1; i < unsampled->shortfalls->len; i++) {
        const Shortfall *now = &g_array_index(unsampled->shortfalls, Shortfall, i), *before = now - 1;
        uint64_t span = now->time - MIN(before->time, now->time);
        for (uint64_t count = now->missing / unsampled->period - written, n = 0; n < count; n++, written++) {
            sample.time = before->time + span / count * n;
            if (ct_ingest_unpaused(parts->ingest, sample.time, sample.time + 1) > 0)
                ct_writer_add_measurement(parts->writer, &sample);
        }
    }
    ct_notes_add(parts->notes,
                 "%.0f%% of the CPU time is [unsampled]: it was spent in threads and processes that ended "
                 "before their next sample, or that could not be sampled. A higher -F reaches shorter ones.",
                 100.0 * (double)total_missing(unsampled) / (double)parts->cpu_time);
    return written;
}
