/* Where the blame for an event's samples goes: from the result's summary, or else worked out once for each
 * place where they landed. The weights are the whole run's, so a sample is split in the same way whatever
 * range of time is asked for, and ranges add up. */
#pragma once

#include "analysis/tally/tally.h"
#include "result/summary.h"

typedef struct CtBlames CtBlames;

/* It is kept with the code until another event's is asked for. `whole_run` is a tally of all of the event by
 * code, or NULL if none is at hand. */
CtBlames *ct_blames_of(CtResult *result, CtId event, const GPtrArray *whole_run);

/* At least one share, whose steps add up to CT_SHARE_STEPS. They last until the next call. */
const CtBlamedShare *ct_blames_find(CtBlames *blames, CtId location, CtId origin, size_t *count);

/* Stores a summary of each event that has many samples, in a finished result. Views do without one, so
 * nothing is said if it cannot be done. */
void ct_summarise_result(const char *path);

enum {
    CT_SAMPLES_TO_SUMMARISE = 100000, /* with fewer, a view takes a few hundredths of a second as it is */
};
