#include "collect/perf/perf.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"

/* The kernel's own defaults. */
enum {
    USUAL_PARANOID = 2,
    USUAL_MAX_SAMPLE_RATE = 100000,
};

int ct_perf_open(const struct perf_event_attr *attr, CtPerfScope scope)
{
    struct perf_event_attr copy = *attr; /* the kernel may write to it */
    long fd = syscall(SYS_perf_event_open, &copy, scope.tid, scope.cpu, scope.group, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0 ? (int)fd : -errno;
}

int ct_perf_try(const struct perf_event_attr *attr, CtPerfScope scope)
{
    int fd = ct_perf_open(attr, scope);
    if (fd < 0)
        return -fd;
    close(fd);
    return 0;
}

bool ct_perf_lacks_generic(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
        return false;
    struct perf_event_attr event = ct_perf_dummy(), cycles = event;
    event.type = attr->type;
    event.config = attr->config;
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = (attr->config & ~(uint64_t)UINT32_MAX) | PERF_COUNT_HW_CPU_CYCLES; /* of that core type */
    return ct_perf_try(&event, CT_PERF_SELF) != 0 && ct_perf_try(&cycles, CT_PERF_SELF) == 0;
}

bool ct_perf_call_reaches_kernel(void)
{
    /* The kernel rejects unknown flags before it checks any permission. */
    return syscall(SYS_perf_event_open, NULL, CT_THIS_THREAD, CT_ANY_CPU, CT_NO_GROUP, ~0UL) < 0 &&
           errno == EINVAL;
}

struct perf_event_attr ct_perf_dummy(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

bool ct_perf_read(int fd, CtPerfReading *reading)
{
    *reading = (CtPerfReading){0};
    return read(fd, reading, sizeof *reading) > 0;
}

int ct_perf_paranoid(void)
{
    return ct_kernel_number("/proc/sys/kernel/perf_event_paranoid", USUAL_PARANOID);
}

uint64_t ct_perf_max_sample_rate(void)
{
    return ct_kernel_number("/proc/sys/kernel/perf_event_max_sample_rate", USUAL_MAX_SAMPLE_RATE);
}

uint64_t ct_perf_now(void)
{
    return ct_clock_read(CLOCK_MONOTONIC);
}

int64_t ct_perf_clock_offset(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) ||
        !g_str_has_prefix(text, "monotonic"))
        return 0;
    char *rest = text + strlen("monotonic");
    int64_t seconds = g_ascii_strtoll(rest, &rest, 10);
    return seconds * (int64_t)CT_NS_PER_SECOND + g_ascii_strtoll(rest, NULL, 10);
}
