/* Places some work under a machine's ceilings. */
#pragma once

#include "result/ceilings.h"

typedef enum {
    CT_BOUND_COMPUTE,
    CT_BOUND_L1,
    CT_BOUND_L2,
    CT_BOUND_LLC,
    CT_BOUND_MEMORY,
    CT_BOUND_COUNT,
} CtBound;

/* From this share of a ceiling on, code is limited by it: few real loops get much nearer. */
#define CT_NEAR_A_CEILING 0.6

typedef struct {
    double amounts[CT_CEILING_COUNT]; /* FLOPs and bytes; NAN where they are not known */
    double unfused[CT_CEILING_L1];    /* those of the FLOPs that no fused multiply-add did */
    double seconds;                   /* of CPU time */
    double threads;                   /* that did it at once on a host */
} CtDemand;

typedef struct {
    /* The time that each would take alone, at its ceiling, as a share of the real time; or NAN. */
    double shares[CT_BOUND_COUNT];
    CtBound bound;        /* the largest; CT_BOUND_COUNT if that cannot be told */
    CtCeiling ceiling;    /* that most of it is under */
    CtCeiling arithmetic; /* likewise, of its FLOPs */
    bool lacks_fusing;    /* and would have a much higher ceiling with fused multiply-adds */
} CtStanding;

CtStanding ct_standing_under(const CtCeilings *ceilings, const CtDemand *demand);

/* "compute", "llc". */
const char *ct_bound_name(CtBound bound);

/* The one that a level's bytes are measured against. */
CtCeiling ct_level_ceiling(CtBound level);
