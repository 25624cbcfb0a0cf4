/* Preloaded, it stands in for the kernel's PMU drivers. It refuses what they refuse, shares the counters out
 * as they do, and logs each hardware event that opens to ./opened. A software clock does the counting and
 * sampling.
 *
 *   STAND_IN_PMUS      TYPE:FAMILY or TYPE:FAMILY:CPU for each PMU; the CPU is a core type's only one
 *   STAND_IN_WATCHDOG  the NMI watchdog holds a counter for cycles
 *   STAND_IN_FILTER    these codes, in hexadecimal, open and count nothing, as under KVM's event filter
 *   STAND_IN_ALLOW     or all but these do
 *   STAND_IN_DOUBLE    these count twice
 *   STAND_IN_SKID      see skid.h
 *   STAND_IN_TRUE      see stepping.h. Each memory controller also counts this many lines, unless the thread
 * sleeps
 *
 * A multiplexed event takes fewer samples only if it has a fixed period. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "skid.h"
#include "stepping.h"

enum {
    SHORTEST_CLOCK_PERIOD = 10000,
};

static long real_call(long number, long a, long b, long c, long d, long e, long f)
{
    static long (*real)(long, ...);
    real = real ?: (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, a, b, c, d, e, f);
}

static bool is_listed(const char *variable, uint64_t code)
{
    for (char *at = getenv(variable); at && *at;)
        if (strtoull(at, &at, 16) == (code & 0xf0000ffff))
            return true;
    return false;
}

/* Sets the event's PMU and family, by type or else as the first of `family`. False if there is no such PMU,
 * or if it is a core type that the event's CPU is not of. */
static bool find_pmu(Event *event, uint32_t type, const char *family)
{
    char name[32];
    int length;
    for (const char *at = getenv("STAND_IN_PMUS");
         // NOLINTNEXTLINE(cert-err34-c): the tests write it
         sscanf(at, "%u:%31[a-z0-9]%n", &event->pmu, name, &length) == 2;) {
        char *end = (char *)at + length;
        long cpu = *end == ':' ? strtol(end + 1, &end, 10) : -1;
        at = end;
        for (event->family = 0; strcmp(families[event->family].name, name) != 0;)
            event->family++;
        if (family ? strcmp(name, family) == 0 : event->pmu == type || (type == 0 && event->family <= ARM))
            return cpu < 0 || event->cpu < 0 || event->cpu == cpu;
    }
    return false;
}

static bool excludes(const struct perf_event_attr *attr)
{
    return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
           attr->exclude_host || attr->exclude_guest;
}

/* These return 0 or the errno. AMD's driver hands precise cycles and ops to another PMU. */
static int forward_to_ibs(Event *event)
{
    if (event->attr.precise_ip > 2 || !find_pmu(event, 0, "ibs"))
        return EOPNOTSUPP;
    if (event->code != 0x76 && event->code != 0xc1)
        return ENOENT;
    return excludes(&event->attr) || !event->attr.sample_period ? EINVAL : 0;
}

static int check_core(Event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    const Event *leader = hardware_event(event->leader);
    if (attr->precise_ip && is_amd(event->family))
        return forward_to_ibs(event);
    if (is_intel(event->family) && attr->precise_ip > most_precise(event->family))
        return EOPNOTSUPP;
    if (is_intel(event->family) && attr->precise_ip && !attr->sample_period)
        return EINVAL;
    if (is_fraction(event->family, event->code))
        return attr->sample_period || !leader || leader->code != SLOTS || leader->attr.sample_period ? EINVAL
                                                                                                     : 0;
    return 0;
}

/* A group is checked against an empty PMU, so one that needs the watchdog's counter opens and never runs. */
static int check(Event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    bool is_any_core = is_generic ? attr->config >> PERF_PMU_TYPE_SHIFT == 0 : attr->type == PERF_TYPE_RAW;
    if (!find_pmu(event,
                  is_any_core  ? 0
                  : is_generic ? attr->config >> PERF_PMU_TYPE_SHIFT
                               : attr->type,
                  NULL))
        return ENOENT;
    event->code = !is_generic                        ? attr->config
                  : attr->type == PERF_TYPE_HARDWARE ? generic_code(event->family, (uint32_t)attr->config)
                                                     : cache_code(event->family, (uint32_t)attr->config);
    if (is_generic && !event->code)
        return ENOENT;
    bool is_uncore = event->family == UNCORE || event->family == FABRIC;
    if (is_uncore && (attr->sample_period || excludes(attr) || event->cpu < 0))
        return EINVAL;
    int failure = is_uncore ? 0 : check_core(event);
    event->counters = counters_for(event->family, event->code, attr->precise_ip);
    Crowd group = {{event}, 1};
    add_group(&group, event->leader);
    if (!failure && (group.members[group.count - 1]->pmu != event->pmu || !fits(&group)))
        return EINVAL;
    return failure;
}

/* In each nanosecond: one cycle, two instructions, and a tenth of anything else. */
static double rate_of(const Event *event)
{
    double rate = event->code == generic_code(event->family, PERF_COUNT_HW_CPU_CYCLES)     ? 1
                  : event->code == generic_code(event->family, PERF_COUNT_HW_INSTRUCTIONS) ? 2
                                                                                           : 0.1;
    return rate * event->factor;
}

static double share(const Event *event)
{
    return share_of(event, getenv("STAND_IN_WATCHDOG"));
}

static void thin_samples(const Event *opened)
{
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
        const Event *event = &events[fd];
        if (!compete(opened, event) || event->attr.freq || !event->attr.sample_period || event->factor == 0)
            continue;
        double rate = rate_of(event) * share(event);
        uint64_t period = rate > 0 ? event->attr.sample_period / rate : INT64_MAX;
        period = period > SHORTEST_CLOCK_PERIOD ? period : SHORTEST_CLOCK_PERIOD;
        real_call(SYS_ioctl, fd, PERF_EVENT_IOC_PERIOD, (long)&period, 0, 0, 0);
    }
}

static void log_event(const Event *event, bool follows)
{
    FILE *log = fopen("opened", "ae");
    if (!log)
        return;
    fprintf(log,
            "{\"family\": \"%s\", \"code\": %llu, \"tid\": %d, \"follows\": %d, \"period\": %llu, "
            "\"precise\": %d}\n",
            families[event->family].name, (unsigned long long)event->code, event->tid, follows,
            event->attr.sample_period, event->attr.precise_ip);
    fclose(log);
}

static long open_event(const struct perf_event_attr *asked, int tid, int cpu, int group, long flags)
{
    Event event = {.is_open = true, .attr = *asked, .leader = group, .tid = tid, .cpu = cpu};
    struct perf_event_attr attr = *asked;
    event.is_hardware = attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT &&
                        attr.type != PERF_TYPE_BREAKPOINT;
    if (event.is_hardware) {
        if ((errno = check(&event)))
            return -1;
        bool is_filtered = is_listed("STAND_IN_FILTER", event.code) ||
                           (getenv("STAND_IN_ALLOW") && !is_listed("STAND_IN_ALLOW", event.code));
        event.factor = is_filtered ? 0 : is_listed("STAND_IN_DOUBLE", event.code) ? 2 : 1;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = is_filtered ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
        attr.precise_ip = 0;
    }
    long fd = real_call(SYS_perf_event_open, (long)&attr, tid, cpu, group, flags, 0);
    if (fd < 0 || fd >= MOST_DESCRIPTORS)
        return fd;
    event.leader = group < 0 ? (int)fd : group;
    real_call(SYS_ioctl, fd, PERF_EVENT_IOC_ID, (long)&event.id, 0, 0, 0);
    events[fd] = event;
    if (event.is_hardware) {
        thin_samples(&events[fd]);
        log_event(&event, group >= 0);
    }
    return fd;
}

static bool has_known_count(const Event *event)
{
    return getenv("STAND_IN_TRUE") && event->factor > 0 &&
           (event->family > ARM ||
            (event->tid == 0 && (event->code == INSTRUCTIONS || event->code == BRANCHES)));
}

static void count_memory(Event *event, bool starts)
{
    static long sleeps_before;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    if (starts)
        sleeps_before = usage.ru_nvcsw;
    else if (usage.ru_nvcsw == sleeps_before)
        event->known_count += strtoull(getenv("STAND_IN_TRUE"), NULL, 10);
}

/* The C library's own declarations use reserved names.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

long syscall(long number, ...)
{
    long given[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        given[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open && given[0])
        return open_event((void *)given[0], (int)given[1], (int)given[2], (int)given[3], given[4]);
    return real_call(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

int close(int fd)
{
    if (fd >= 0 && fd < MOST_DESCRIPTORS && events[fd].is_open)
        events[fd] = (Event){0};
    return (int)real_call(SYS_close, fd, 0, 0, 0, 0, 0);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t length = real_call(SYS_read, fd, (long)buffer, (long)size, 0, 0, 0);
    const Event *event = hardware_event(fd);
    struct {
        uint64_t count, enabled, running;
    } *reading = buffer;
    if (event && length >= (ssize_t)sizeof *reading) {
        double part = share(event);
        reading->count = has_known_count(event) ? event->known_count * event->factor
                                                : reading->count * rate_of(event) * part;
        reading->running = part < 1 ? (uint64_t)(reading->running * part) : reading->running;
    }
    return length;
}

int ioctl(int fd, unsigned long request, ...)
{
    stepped = NULL;
    va_list list;
    va_start(list, request);
    long argument = va_arg(list, long);
    va_end(list);
    int result = (int)real_call(SYS_ioctl, fd, (long)request, argument, 0, 0, 0);
    Event *event = hardware_event(fd);
    bool starts = request == PERF_EVENT_IOC_ENABLE, stops = request == PERF_EVENT_IOC_DISABLE;
    if (stops)
        update_rings();
    if (event && has_known_count(event) && event->family > ARM && (starts || stops))
        count_memory(event, starts);
    else if (event && has_known_count(event) && starts)
        start_stepping(event);
    return result;
}

int poll(struct pollfd *waits, nfds_t count, int timeout)
{
    int result = (int)real_call(SYS_poll, (long)waits, (long)count, timeout, 0, 0, 0);
    update_rings();
    return result;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    void *real = (void *)real_call(SYS_mmap, (long)address, (long)size, protection, flags, fd, offset);
    if (real == MAP_FAILED || fd < 0 || fd >= MOST_DESCRIPTORS || !events[fd].is_open ||
        !getenv("STAND_IN_SKID"))
        return real;
    void *copy = mmap64(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    replace_ring(NULL, (Ring){real, copy});
    return copy;
}

int munmap(void *address, size_t size)
{
    replace_ring(address, (Ring){0});
    return (int)real_call(SYS_munmap, (long)address, (long)size, 0, 0, 0, 0);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
