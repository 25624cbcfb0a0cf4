/* The phases of a set of results. They are found when reading, and for all the results together, so that a
 * phase has the same number on every rank. docs/internals/phase-detection.md has the method. */
#pragma once

#include "analysis/results.h"
#include "analysis/table.h"
#include "analysis/tally/phase_map.h"
#include "phases/routines.h"

typedef struct {
    char *label;        /* the user's name for it, or else the automatic label */
    char *key;          /* which the user's name is stored under */
    double occurrences; /* in the thread that has most; NAN for spin-waiting */
    double seconds;     /* in which any thread was in it; NAN for spin-waiting, or if withheld */
    bool is_named;      /* by the user */
} CtPhase;

struct CtPhases {
    guint wanted;
    guint count;
    CtPhase *phases; /* phase n is at n - 1; in order of first appearance */
    guint spin;      /* the last phase, if it stands for spin-waiting, or 0. No map holds it */
    guint result_count;
    CtPhaseMap **maps;    /* for each result */
    CtRoutines *routines; /* of the phases but spin-waiting */
    CtRoutines *lines;    /* likewise, with one for each line of each routine */
    GPtrArray *notes;
};

/* Raises each of `seconds`, by phase from 1, to the program's own time in it between `from` and `to`. One
 * that is withheld becomes NAN, and stays so. */
void ct_phases_raise_seconds(const CtPhaseMap *map, CtResult *result, uint64_t from, uint64_t to,
                             double *seconds);

/* If the table's rows are by phase, sets their `seconds` to their phase's between those times, or to NAN. */
void ct_phases_time_rows(const CtPhases *phases, CtResults *results, uint64_t from, uint64_t to,
                         CtTable *table);

void ct_phase_clear(CtPhase *phase);
void ct_phases_free(CtPhases *phases);
