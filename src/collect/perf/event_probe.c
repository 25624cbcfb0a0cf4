#include "collect/perf/event_probe.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/os/affinity.h"
#include "collect/perf/refusal.h"
#include "events/analyses/checks.h"
#include "events/schedule/selection.h"

/* Where x86 keeps cmask. */
static const uint64_t THRESHOLD_BITS = 0xff000000;

typedef struct {
    int leader; /* what is switched on and off: `fd` itself, or the `slots` before it */
    int fd;
} Probe;

static void close_probe(void *data)
{
    const Probe *probe = data;
    if (probe->leader != probe->fd)
        close(probe->leader);
    close(probe->fd);
}

static bool add_probe(const CtEventSpec *spec, CtPerfScope scope, GArray *probes, char **refusal)
{
    struct perf_event_attr attr = spec->attr;
    attr.read_format = CT_PERF_READ_TIMES;
    attr.precise_ip = attr.pinned = attr.exclusive = attr.exclude_user = 0;
    attr.exclude_kernel = attr.exclude_hv = spec->is_core;
    attr.disabled = true;
    if (ct_spec_is_slots_fraction(spec)) {
        struct perf_event_attr slots = attr;
        slots.config = CT_SLOTS_CONFIG;
        scope.group = ct_perf_open(&slots, scope);
        scope.group = MAX(scope.group, CT_NO_GROUP);
        attr.disabled = false;
    }
    int fd = ct_perf_open(&attr, scope);
    if (fd < 0 && refusal)
        *refusal = ct_refusal_explain(spec, &attr, scope, -fd);
    if (fd < 0 && scope.group != CT_NO_GROUP)
        close(scope.group);
    if (fd >= 0)
        g_array_append_val(probes, ((Probe){scope.group != CT_NO_GROUP ? scope.group : fd, fd}));
    return fd >= 0;
}

static void switch_all(const GArray *probes, unsigned long request)
{
    for (guint i = 0; i < probes->len; i++)
        ioctl(g_array_index(probes, Probe, i).leader, request, 0);
}

/* Since they were opened. NAN if one has not had its counter all along. */
static double sum_of(const GArray *probes)
{
    double sum = 0;
    for (guint i = 0; i < probes->len; i++) {
        CtPerfReading reading;
        bool is_whole = ct_perf_read(g_array_index(probes, Probe, i).fd, &reading) && reading.running > 0 &&
                        reading.running == reading.enabled;
        sum += is_whole ? (double)reading.count : NAN;
    }
    return sum;
}

static double count_run(const GArray *probes, const CtWorkload *workload, bool sees_other_programs)
{
    ct_workload_prepare(workload);
    uint64_t start = ct_perf_now();
    switch_all(probes, PERF_EVENT_IOC_ENABLE);
    ct_workload_run(workload);
    switch_all(probes, PERF_EVENT_IOC_DISABLE);
    uint64_t duration = ct_perf_now() - start;
    double count = sum_of(probes);
    if (!sees_other_programs)
        return count;
    switch_all(probes, PERF_EVENT_IOC_ENABLE);
    g_usleep(duration / CT_NS_PER_US);
    switch_all(probes, PERF_EVENT_IOC_DISABLE);
    return count - (sum_of(probes) - count);
}

static double fail(char **refusal, const char *text)
{
    if (refusal)
        *refusal = g_strdup(text);
    return NAN;
}

double ct_probe_count(const CtEventSpec *spec, const CtWorkload *workload, char **refusal)
{
    g_auto(CtAffinity) affinity = {0};
    if (spec->is_core && !ct_affinity_narrow(&affinity, spec->cpus))
        return fail(refusal, "this process may not run on any core of its type.");
    g_autoptr(GArray) probes = g_array_new(false, false, sizeof(Probe));
    g_array_set_clear_func(probes, close_probe);
    const GArray *sockets = spec->is_uncore ? spec->cpus : NULL;
    for (guint i = 0; i < (sockets ? sockets->len : 1); i++) {
        CtPerfScope scope = sockets
                                ? (CtPerfScope){CT_ANY_THREAD, g_array_index(sockets, int, i), CT_NO_GROUP}
                                : CT_PERF_SELF;
        if (!add_probe(spec, scope, probes, refusal))
            return NAN;
    }
    double count = count_run(probes, workload, spec->is_uncore);
    return isnan(count) ? fail(refusal, "it had to share its counter, with a watchdog or another profiler.")
                        : count * spec->scale / ct_workload_turns(workload);
}

bool ct_probe_is_silent(const CtEventSpec *spec)
{
    CtCheck check = spec->is_core ? ct_check_of_event(spec->name) : (CtCheck){0};
    g_autoptr(CtWorkload) workload = check.workload ? ct_workload_new(check.workload) : NULL;
    /* The workload may not reach the threshold, and a filter takes no notice of it. */
    CtEventSpec plain = *spec;
    plain.attr.config &= check.threshold ? ~THRESHOLD_BITS : UINT64_MAX;
    return workload && ct_probe_count(&plain, workload, NULL) == 0;
}
