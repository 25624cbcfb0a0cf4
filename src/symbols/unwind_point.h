/* A place where a frame can stand, and what the unwinder knows of it. */
#pragma once

#include "symbols/symbol.h"
#include "symbols/unwind_rule.h"

/* A function. There is one of these for each, so they can be compared by address. */
typedef struct {
    CtImage *image;
    CtSymbol symbol;
} CtUnwindFunction;

/* A place where a frame can stand: an interrupted instruction, or the last byte of a call. Likewise unique.
 */
typedef struct {
    CtPlace place;
    const CtUnwindRule *rule;        /* or NULL */
    const CtUnwindFunction *routine; /* or NULL */
    bool is_deduced;                 /* its rule comes from the code, for want of tables */
    bool is_outermost;
    bool is_ordinary_caller; /* known to be no fiber's start */
    bool is_linked;          /* a link of the frame-pointer chain */
    int32_t link_height;     /* from ct_unwind_fixed_link_height, plus 1; or 0 until that is asked */
    CtId location;           /* for the unwinder's user to fill in */
} CtUnwindPoint;
