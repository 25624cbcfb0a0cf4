/* What the analysis sums up: a part of one of the wait events that a query's filters have accepted. */
#pragma once

#include "analysis/code/source_position.h"
#include "analysis/parallel/wait_events.h"
#include "analysis/tally/tally.h"

#define CT_WAIT_POINT_NEEDS (CT_NEED_THREAD | CT_NEED_STACK | CT_NEED_STATE)

typedef struct {
    CtWaitEvent event;
    double value;
    const CtTallyKey *key;
    const CtSourcePosition *position;
    const CtParallelProcess *process;
    const CtCallSite *site; /* NULL in the program's own code */
} CtWaitPoint;
