/* Finds in a loop's source the array that it crosses against the order of storage. The text alone proves
 * nothing, since a compiler may interchange loops: it names and confirms what the code shows. */
#pragma once

#include "analysis/code/loop_statements.h"

/* All NULL if there is none. */
typedef struct {
    char *reference;   /* "a(j, i)" */
    char *index;       /* the loop's own variable; NULL for an array statement */
    char *better;      /* that of a loop around it which runs along the array's storage, or NULL */
    bool is_transpose; /* making that one innermost would cross another array */
} CtCrossing;

/* `line` is that of a loop statement or an array statement. */
CtCrossing ct_crossing_find(const CtLoopStatements *statements, uint32_t line);
void ct_crossing_clear(CtCrossing *crossing);
