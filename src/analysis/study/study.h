/* The ISA study of an exact result: everything that `isa` shows. */
#pragma once

#include "analysis/query.h"

typedef struct {
    CtTable *phases;
    CtTable *extensions; /* without spin-waiting */
    CtTable *timeline;   /* of the whole run: instructions, FLOPs and the OS counters */
    CtTable *strip;      /* a timeline by phase */
    CtTable *close_up;   /* likewise, of a few repetitions; NULL unless phases change too fast for `strip` */
    GPtrArray *findings; /* strings, on the loops with most at stake */
} CtStudy;

CtStudy *ct_study_new(CtResults *results, guint phases, guint buckets, GError **error);
void ct_study_free(CtStudy *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtStudy, ct_study_free)
