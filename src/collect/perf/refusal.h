/* Finds out why the kernel refused an event. Each answer is the cause and the way forward, as sentences to
 * follow "cannot sample X: ", and the caller frees it. */
#pragma once

#include "collect/perf/perf.h"
#include "events/spec.h"

/* `failure` is the errno from opening `attr`, made from `spec`, at `scope`. `spec` is NULL for a dummy. */
char *ct_refusal_explain(const CtEventSpec *spec, const struct perf_event_attr *attr, CtPerfScope scope,
                         int failure);

/* `failure` is the errno from ct_ring_new. */
char *ct_refusal_of_ring(int failure);

/* Why an ordinary user may not measure the kernel's code. */
char *ct_refusal_of_kernel(void);
