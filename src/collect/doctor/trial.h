/* Tries an event on this thread, to learn whether it really works: opening one proves little. */
#pragma once

#include "collect/perf/perf.h"

typedef struct {
    char *refusal; /* why it could not be tried, and the way forward; NULL if it was */
    unsigned samples;
    unsigned exact_samples;
    unsigned samples_with_stack;
} CtTrial;

void ct_trial_clear(CtTrial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtTrial, ct_trial_clear)

/* Samples `event`, in -e syntax, with stacks, for a few milliseconds of computing and touching new pages. */
CtTrial ct_trial_sample(const char *event);

/* NULL if `event` can be opened for counting there; otherwise why not. The caller frees it. */
char *ct_trial_open(const char *event, CtPerfScope scope);

/* How many copies of `event` run at once in one group; 0 if none does. */
unsigned ct_trial_slots(const char *event);
