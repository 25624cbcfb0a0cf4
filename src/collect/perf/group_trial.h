/* Learns by a trial whether events can be on the counters together. The kernel checks a group against an
 * empty PMU as it opens it, so one that needs a counter which a watchdog holds opens, and never runs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    CT_FIT_RUNS,
    CT_FIT_NEVER_RUNS,
    CT_FIT_UNKNOWN, /* none of them can be opened here */
} CtFit;

/* `specs` holds CtEventSpec of one PMU. Those that do not open even alone are passed over. */
CtFit ct_fit_try(const GPtrArray *specs, bool for_sampling);
