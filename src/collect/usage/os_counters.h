/* The os.* events that every run records: CPU use, memory, faults, context switches and bytes. The
 * supervisor's thread reads them, so that they are punctual whatever the session is busy with. */
#pragma once

#include "collect/target/target.h"
#include "result/writer.h"

typedef struct CtOsCounters CtOsCounters;

/* Adds the events to the result. Call it before the command is released; `target` and `writer` must outlive
 * it. */
CtOsCounters *ct_os_counters_new(const CtTarget *target, pid_t launched, CtWriter *writer, CtId run);
void ct_os_counters_free(CtOsCounters *counters);

/* Any thread may call these three. `origin` is when the run started, on ct_perf_now's clock. */
void ct_os_counters_start(CtOsCounters *counters, uint64_t origin);
void ct_os_counters_stop(CtOsCounters *counters);

/* Takes a reading if one is due, and returns the time of the next, or UINT64_MAX. */
uint64_t ct_os_counters_poll(CtOsCounters *counters);

/* Writes what was read before `until`, in nanoseconds of the run. The `last` call, after the stop, ends the
 * last span there. */
void ct_os_counters_write(CtOsCounters *counters, uint64_t until, bool last);

/* The nanoseconds of CPU time in what has been written. */
uint64_t ct_os_counters_cpu_time(const CtOsCounters *counters);
