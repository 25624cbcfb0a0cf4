/* Goes through the callers of a point, innermost first, with inlined calls as frames of their own. */
#pragma once

#include "analysis/query/walk.h"

/* Stands above the outermost frame of a stack that was cut short. */
#define CT_CUT_SHORT "[stack cut short]"

typedef struct {
    CtResult *result;
    bool no_inline;
    CtSourcePosition position; /* where it stands */
    bool inferred;
    CtLocation pending; /* a caller that comes before `next` */
    CtId next;
} CtCallPath;

/* Stands on the point itself. */
CtCallPath ct_call_path_start(const CtPoint *point, bool no_inline);

/* Moves to the caller. False at the outermost frame. */
bool ct_call_path_step(CtCallPath *path);

/* Whether unwinding stopped before the start of the thread. */
static inline bool ct_stack_is_cut(CtStackEnd end)
{
    return end != CT_STACK_NONE && end != CT_STACK_COMPLETE;
}
