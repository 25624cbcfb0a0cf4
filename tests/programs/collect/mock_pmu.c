/* Preloaded, it stands in for PMU drivers. Every hardware or uncore event is logged to ./opened and replaced
 * by a software clock, on a CPU that exists. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ATTR,
    TID,
    CPU,
    GROUP,
    FLAGS,
    LAST,
    ARGUMENT_COUNT
};

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library uses a reserved name
long syscall(long number, ...)
{
    long given[ARGUMENT_COUNT];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        given[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr *attr = number == SYS_perf_event_open ? (void *)given[ATTR] : NULL;
    if (attr && attr->type != PERF_TYPE_SOFTWARE) {
        FILE *log = fopen("opened", "ae");
        fprintf(
            log,
            "{\"type\": %u, \"config\": %llu, \"tid\": %d, \"cpu\": %d, \"follows\": %d, \"inherit\": %d, "
            "\"excludes\": %d, \"period\": %llu, \"precise\": %d}\n",
            attr->type, attr->config, (int)given[TID], (int)given[CPU], (int)given[GROUP] >= 0, attr->inherit,
            attr->exclude_user | attr->exclude_hv | attr->exclude_guest, attr->sample_period,
            attr->precise_ip);
        fclose(log);
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_CPU_CLOCK;
    }
    if (attr && (int)given[CPU] >= sysconf(_SC_NPROCESSORS_ONLN))
        given[CPU] = 0;
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, given[ATTR], given[TID], given[CPU], given[GROUP], given[FLAGS], given[LAST]);
}
