/* Counts one event while this thread runs a workload. */
#pragma once

#include "collect/perf/workloads.h"
#include "events/spec.h"

/* The count for each turn, times the event's scale. A core event counts user code only. An uncore event
 * counts on every socket, less what it counts in as long a pause. NAN if it cannot be counted; `refusal`,
 * which may be NULL, then says why, and the caller frees it. */
double ct_probe_count(const CtEventSpec *spec, const CtWorkload *workload, char **refusal);

/* Whether a core event opens and yet counts nothing in a workload that is sure to cause it, as one does that
 * a hypervisor filters. False if no such workload is known. */
bool ct_probe_is_silent(const CtEventSpec *spec);
