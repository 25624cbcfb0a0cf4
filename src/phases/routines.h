/* How much of each phase ran in each routine and under it, and the labels that follow from that. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double own;
    double under;   /* in it and in what it called */
    double entered; /* the part of `under` for which the program's own code called this library routine */
    double height;  /* the sum of `under`'s parts, each times its calls from here to where it ran */
} CtRoutineWeights;

typedef struct {
    char *name;
    bool in_library;
    bool is_nameless;
    guint on_path;             /* for whoever adds the weights, so that recursion counts once */
    CtRoutineWeights phases[]; /* from 0 */
} CtRoutine;

typedef struct {
    guint phase_count;
    GPtrArray *all; /* CtRoutine, in the order first seen */
    GHashTable *by_name;
} CtRoutines;

CtRoutines *ct_routines_new(guint phase_count);
void ct_routines_free(CtRoutines *routines);

/* Adds it if it is new. */
CtRoutine *ct_routines_get(CtRoutines *routines, const char *name, bool in_library);

/* The sum of `own`. */
double ct_routines_weight(const CtRoutines *routines, guint phase);

/* A different label for each phase: the innermost routine that nearly all of it ran under and little else
 * did, or failing that the functions that set it apart. The caller frees the list. */
char **ct_routines_labels(const CtRoutines *routines);
