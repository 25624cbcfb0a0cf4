/* What `roofline --measure` shows. */
#pragma once

#include "analysis/table.h"
#include "result/ceilings.h"

/* A row for each ceiling that is known, for one thread and for all. */
CtTable *ct_ceiling_table(const CtCeilings *ceilings);

/* "GB/s" or "GFLOP/s". */
const char *ct_ceiling_unit(CtCeiling ceiling);
