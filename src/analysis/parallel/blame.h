/* Charges waiting to what the other threads were running meanwhile.
 *
 * A job's time is cut into steps of about one sample. In each, the threads that wait in OpenMP wait for those
 * of their process that work. If none does, and one is in MPI, they wait along with that one for the ranks
 * that work, which share the charge equally. If no rank works either, the time goes to the communication
 * itself, and the calls are charged for it. So all waiting is charged exactly once. */
#pragma once

#include "analysis/parallel/survey.h"
#include "analysis/parallel/wall_scan.h"

typedef struct CtBlameShift CtBlameShift;

/* Reads every run of the survey, which it borrows. */
CtBlameShift *ct_blame_shift_new(const CtSurvey *survey);
void ct_blame_shift_free(CtBlameShift *shift);

/* Reads a run again if it has threads, so that its times can be charged. `process` is any of its own. */
void ct_blame_shift_start_run(CtBlameShift *shift, const CtParallelProcess *process);

/* The length of a step of the process's job. */
double ct_blame_shift_step(const CtBlameShift *shift, const CtParallelProcess *process);

/* What a nanosecond of a thread's time amounts to. Its peers are as in ct_survey_peers. */
typedef struct {
    double charge;
    double for_peers; /* the part of that for their waiting */
    double work;      /* among ranks, the threads that work at one time share their rank's nanosecond */
    double lead;      /* that, times the share of its peers that do not work meanwhile */
} CtWaitCharge;

/* For an activity of the process, on average from `from` to `to`. Waiting has only a charge. */
CtWaitCharge ct_blame_shift_of(const CtBlameShift *shift, const CtParallelProcess *process,
                               CtActivity activity, uint64_t from, uint64_t to);
