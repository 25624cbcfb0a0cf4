/* Puts the ranks of each job on one time axis, which starts when its first rank did. */
#pragma once

#include "analysis/results.h"

/* Goes by the hosts' clocks, and adds a note to the results if there are several. Call it before using any
 * times; only the first call does anything. */
bool ct_time_axis_share(CtResults *results, GError **error);

/* The ranks (CtJobMember), once the axis is shared. They belong to the results. */
const GArray *ct_time_axis_members(const CtResults *results);

/* For one who has found out more about the clocks, and says so itself. */
void ct_time_axis_drop_note(CtResults *results);
