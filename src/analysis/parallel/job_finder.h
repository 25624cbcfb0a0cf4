/* Makes a survey: finds who takes part, sorts them into jobs, and finds when each job's start-up and shutdown
 * were. */
#pragma once

#include "analysis/parallel/survey.h"

/* CT_ERROR_UNAVAILABLE unless the results have wall-clock with stacks, and some thread uses MPI or OpenMP. It
 * may move the runs of a host whose clock is wrong. The results must outlive it. */
CtSurvey *ct_survey_new(CtResults *results, GError **error);
void ct_survey_free(CtSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSurvey, ct_survey_free)
