/* The perf_event_open system call, and the kernel settings that govern it. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    CT_THIS_THREAD = 0,
    CT_ANY_THREAD = -1,
    CT_ANY_CPU = -1,
    CT_NO_GROUP = -1,
};

/* Where an event is opened. */
typedef struct {
    pid_t tid;
    int cpu;
    int group; /* the leader's descriptor */
} CtPerfScope;

#define CT_PERF_SELF ((CtPerfScope){CT_THIS_THREAD, CT_ANY_CPU, CT_NO_GROUP})

/* A close-on-exec descriptor, or minus the errno. */
int ct_perf_open(const struct perf_event_attr *attr, CtPerfScope scope);

/* Opens it and closes it again. 0, or the errno. */
int ct_perf_try(const struct perf_event_attr *attr, CtPerfScope scope);

/* Whether this is one of Linux's generic events, and the driver of a PMU that works has no code for it. */
bool ct_perf_lacks_generic(const struct perf_event_attr *attr);

/* False if a seccomp filter answers the call, or the kernel does not have it. */
bool ct_perf_call_reaches_kernel(void);

/* A disabled event that counts nothing, on the monotonic clock: the least that can be asked for. */
struct perf_event_attr ct_perf_dummy(void);

typedef struct {
    uint64_t count;
    uint64_t enabled; /* nanoseconds */
    uint64_t running;
    uint64_t lost; /* 0 without PERF_FORMAT_LOST */
} CtPerfReading;

#define CT_PERF_READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Of an event opened with CT_PERF_READ_TIMES. False for a pinned event that found no counter. */
bool ct_perf_read(int fd, CtPerfReading *reading);

int ct_perf_paranoid(void);
uint64_t ct_perf_max_sample_rate(void);

/* Nanoseconds on the monotonic clock. */
uint64_t ct_perf_now(void);

/* How far that is ahead of the times in records: 0, except in a time namespace. */
int64_t ct_perf_clock_offset(void);
