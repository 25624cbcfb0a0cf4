/* Opens one event, settling for what this kernel and this user can have. */
#pragma once

#include "collect/perf/perf.h"
#include "events/spec.h"

/* As ct_perf_open, for the first opening of `attr`, which it changes to what worked: user code only if the
 * kernel's is forbidden and no modifier asked for it, as much of the sought precision as there is, and none
 * of the optional features that an older kernel lacks. `spec` is NULL for a dummy. */
int ct_open_first(const CtEventSpec *spec, struct perf_event_attr *attr, CtPerfScope scope);

/* Whether ct_open_first had to leave the kernel's code out. */
bool ct_open_lost_kernel(const CtEventSpec *spec, const struct perf_event_attr *attr);
