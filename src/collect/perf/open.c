#include "collect/perf/open.h"

#include <errno.h>

/* Such an event would open for user code alone, and then read a false 0. */
static bool happens_only_in_kernel(const CtEventSpec *spec)
{
    uint64_t config = spec->attr.config;
    if (spec->attr.type == PERF_TYPE_TRACEPOINT)
        return !g_str_has_prefix(spec->name, "syscalls:");
    return spec->attr.type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
            config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* Newest first: lost counts came with Linux 6.0, build ids with 5.12. */
static bool drop_optional_feature(struct perf_event_attr *attr)
{
    if (attr->read_format & PERF_FORMAT_LOST)
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    else if (attr->build_id)
        attr->build_id = false;
    else
        return false;
    return true;
}

static int open_on_this_kernel(struct perf_event_attr *attr, CtPerfScope scope)
{
    struct perf_event_attr plainer = *attr;
    int fd = ct_perf_open(&plainer, scope);
    while (fd == -EINVAL && drop_optional_feature(&plainer))
        fd = ct_perf_open(&plainer, scope);
    if (fd >= 0)
        *attr = plainer;
    return fd;
}

static int open_most_precise(const CtEventSpec *spec, struct perf_event_attr *attr, CtPerfScope scope)
{
    bool searches = spec && spec->sought_precision > spec->attr.precise_ip && attr->sample_period > 0;
    if (searches)
        attr->precise_ip = spec->sought_precision;
    int fd = open_on_this_kernel(attr, scope);
    while (fd < 0 && searches && attr->precise_ip > spec->attr.precise_ip) {
        attr->precise_ip--;
        fd = open_on_this_kernel(attr, scope);
    }
    return fd;
}

int ct_open_first(const CtEventSpec *spec, struct perf_event_attr *attr, CtPerfScope scope)
{
    attr->exclude_callchain_kernel = attr->exclude_kernel; /* asking for that takes the same privilege */
    int fd = open_most_precise(spec, attr, scope);
    bool denied = fd == -EACCES || fd == -EPERM;
    if (!denied || !spec || attr->exclude_kernel || spec->has_privilege || happens_only_in_kernel(spec))
        return fd;
    attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
    return open_most_precise(spec, attr, scope);
}

bool ct_open_lost_kernel(const CtEventSpec *spec, const struct perf_event_attr *attr)
{
    return attr->exclude_kernel && !spec->attr.exclude_kernel;
}
