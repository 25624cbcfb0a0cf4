/* Adds to a tally what an exact run knows of calls. */
#pragma once

#include "analysis/tally/tally.h"

enum {
    CT_TALLY_ESTIMATED_PATH =
        1 << 29, /* among a key's flags: its function has other paths, with other shares */
};

/* As ct_tally, but an event of edges gives the entries of functions. If the scope needs stacks, those have at
 * least their call sites, and all exact counts are divided between the run's call paths if it has any. The
 * result may then gain frames and locations. */
GPtrArray *ct_tally_with_calls(CtResult *result, CtId id, const CtScope *scope);
