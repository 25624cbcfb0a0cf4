/* Derives three events from the wall-clock of a parallel job, so that every view has them as columns. They
 * cover the threads that take part, from the end of start-up to the start of shutdown. */
#pragma once

#include "analysis/parallel/survey.h"

#define CT_WAIT_CAUSED "wait-caused" /* see blame.h and delays.h */
#define CT_WAIT "wait"               /* in MPI or OpenMP, at the site of the call */
#define CT_USEFUL "useful"           /* the rest */

typedef enum {
    CT_OF_WAIT_CAUSED,
    CT_OF_WAIT,
    CT_OF_USEFUL,
    CT_WAIT_EVENT_COUNT,
} CtWaitEvent;

extern const char *const ct_wait_event_names[CT_WAIT_EVENT_COUNT];

/* Adds them to the results, unless that has been done, and fails as job_finder.h says. Call it before
 * finding phases. The survey belongs to the results. */
const CtSurvey *ct_wait_events_derive(CtResults *results, GError **error);

/* NULL if it has not been done. */
const CtSurvey *ct_wait_events_survey(const CtResults *results);
