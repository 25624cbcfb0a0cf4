/* Chooses the buckets of a timeline. */
#pragma once

#include "analysis/axis.h"
#include "analysis/results.h"

/* Equal steps of time, or of instructions, over what the results hold between `from` and `to`. */
CtAxis *ct_axis_new(CtResults *results, guint count, bool by_instructions, uint64_t from, uint64_t to,
                    GError **error);
