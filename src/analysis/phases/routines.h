/* Which code each phase ran, and under which callers. Private to find.c. */
#pragma once

#include "analysis/phases/phases.h"

/* Fills `routines` and `lines` of the phases, whose maps are settled. The results must be open. */
void ct_phases_add_routines(CtPhases *phases, CtResults *results);
