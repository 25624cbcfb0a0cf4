/* The first step of a survey: the processes and threads of one result that take part. */
#pragma once

#include "analysis/parallel/survey.h"

/* Adds them to the survey's `processes` and `owners`. Gives whether the result has wall-clock with stacks. */
bool ct_participants_add(CtSurvey *survey, CtResult *result, guint index);
