/* A function's loops as its author wrote them. A compiler may make several loops of one, such as a vector
 * body and a remainder, and a nest of loops of one array statement. */
#pragma once

#include "analysis/code/loops.h"
#include "analysis/code/source_position.h"

typedef enum {
    CT_PART_BODY,
    CT_PART_PEEL,      /* does the first elements, before the body */
    CT_PART_REMAINDER, /* does those that the body leaves */
    CT_PART_FALLBACK,  /* runs in place of the body, if a test for overlap or stride fails */
    CT_PART_COUNT,
} CtLoopPart;

typedef struct {
    CtSourcePosition position; /* its statement, with the address of one of its blocks */
    char *name;                /* "ocean.f90:42", or its address if it has no line */
    char *nest;                /* the loops around it in its function, outermost first; NULL if none is */
    int parent;                /* an earlier loop, or CT_CODE_NOWHERE */
    bool is_statement;         /* its line is known to hold a loop statement */
    bool is_argument;          /* its line is a CALL statement, so it makes or reads a temporary array */
    bool is_repeated; /* the loop statement around it was unrolled, so its copies run one after another */
} CtLoop;

typedef struct {
    const CtFlowGraph *graph;
    CtLoopForest *compiled;
    CtLoop *loops;
    int count;
    int *made_from; /* for each compiled loop, its loop */
    /* For each block. A remainder that was unrolled is in its loop, though in no compiled one. */
    int *loop_of;
    CtLoopPart *part_of;
} CtFunctionLoops;

/* Whether the block is in the loop, or in one inside it. */
static inline bool ct_loop_holds(const CtFunctionLoops *loops, int loop, int block)
{
    int inner = loops->loop_of[block];
    while (inner > loop)
        inner = loops->loops[inner].parent;
    return inner == loop;
}

static inline const char *ct_loop_part_name(CtLoopPart part)
{
    return (const char *const[]){"body", "peel", "remainder", "fallback"}[part];
}
