/* Which code each phase ran, and under which callers. Private to find.c. */
#pragma once

#include "analysis/phases/phases.h"

/* Adds one result to `routines` and `lines` of the phases, whose maps are settled. */
void ct_phases_add_routines(CtPhases *phases, CtResult *result, guint result_index);
