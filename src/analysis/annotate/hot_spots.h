/* What stands out in an annotation, going by its table's sort column. */
#pragma once

#include "analysis/annotate/annotation.h"

typedef struct {
    const CtSourceLine *line;
    double heat;
} CtHotLine;

/* CtHotLine for each line of the annotated function with any heat, hottest first. Inlined code counts
 * towards the line that called it. */
GArray *ct_hot_lines(const CtAnnotation *annotation);

/* A loop without the loops inside it. */
typedef struct {
    const CtListing *listing; /* NULL if no loop has any heat */
    int head;                 /* as in CtListingEntry.loop */
    int first;                /* its lowest and highest entries; others may lie between */
    int last;
    int instructions;
    double heat;
    CtClass arithmetic;    /* the widest class that does FLOPs in it, or CT_CLASS_INTEGER if none does */
    bool is_scalable;      /* some of those FLOPs are SVE's */
    bool is_partly_scalar; /* that is a vector class, but some FLOPs are scalar */
} CtHotLoop;

CtHotLoop ct_hottest_loop(const CtAnnotation *annotation);

/* The heat that the `count` hottest instructions reach. */
double ct_heat_of_top(const CtAnnotation *annotation, uint64_t count);
