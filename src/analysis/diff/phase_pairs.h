/* Pairs the phases of two results by the code that they ran, though it may have been compiled differently. */
#pragma once

#include "analysis/phases/phases.h"

/* Renumbers and relabels both so that counterparts agree. The numbers are those of `after`, and the phases
 * that only `before` has follow them. Where one result has in several phases what the other has in one, they
 * are joined. Afterwards `routines`, `lines` and the phases' own figures are of no use. */
void ct_phases_pair(CtPhases *before, CtPhases *after);
