#include "collect/perf/group_trial.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/os/affinity.h"
#include "collect/perf/open.h"
#include "events/schedule/selection.h"

/* Long enough for the kernel to rotate the events of other profilers out of the way. */
static const uint64_t PATIENCE = 25 * CT_NS_PER_MS;
static const uint64_t ENDLESS_PERIOD = INT32_MAX;

/* Precise sampling narrows the choice of counters, so an event is tried as it will be used. */
static bool settle(const CtEventSpec *spec, bool for_sampling, CtPerfScope scope,
                   struct perf_event_attr *attr)
{
    *attr = spec->attr;
    attr->read_format = CT_PERF_READ_TIMES;
    attr->disabled = true;
    attr->pinned = attr->exclusive = false;
    if (for_sampling && spec->can_sample)
        attr->sample_period = ENDLESS_PERIOD;
    else
        attr->precise_ip = 0;
    if (ct_spec_is_slots_fraction(spec))
        attr->disabled = false;
    else
        scope.group = CT_NO_GROUP;
    int fd = ct_open_first(spec, attr, scope);
    return fd >= 0 && close(fd) == 0;
}

static bool runs(int leader)
{
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    CtPerfReading reading;
    while (ct_perf_read(leader, &reading) && reading.running == 0 && reading.enabled > 0 &&
           reading.enabled < PATIENCE)
        continue;
    return reading.running > 0 || reading.enabled == 0;
}

static CtFit try_at(const GPtrArray *specs, bool for_sampling, CtPerfScope scope)
{
    g_autofree int *fds = g_new(int, specs->len);
    guint opened = 0;
    bool is_refused = false;
    for (guint i = 0; i < specs->len && !is_refused; i++) {
        struct perf_event_attr attr;
        if (!settle(specs->pdata[i], for_sampling, scope, &attr))
            continue;
        attr.disabled = opened == 0;
        fds[opened] = ct_perf_open(&attr, scope);
        is_refused = fds[opened] < 0;
        opened += !is_refused;
        scope.group = fds[0];
    }
    CtFit fit = CT_FIT_UNKNOWN;
    if (opened > 0)
        fit = !is_refused && runs(fds[0]) ? CT_FIT_RUNS : CT_FIT_NEVER_RUNS;
    while (opened > 0)
        close(fds[--opened]);
    return fit;
}

CtFit ct_fit_try(const GPtrArray *specs, bool for_sampling)
{
    const CtEventSpec *first = specs->pdata[0];
    if (first->is_uncore && first->cpus)
        return try_at(specs, for_sampling,
                      (CtPerfScope){CT_ANY_THREAD, g_array_index(first->cpus, int, 0), CT_NO_GROUP});
    g_auto(CtAffinity) affinity = {0};
    return ct_affinity_narrow(&affinity, first->cpus) ? try_at(specs, for_sampling, CT_PERF_SELF)
                                                      : CT_FIT_UNKNOWN;
}
