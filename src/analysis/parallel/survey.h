/* Who takes part in a parallel job, and when. A launcher's processes, a wrapper script and the libraries' own
 * threads do not. */
#pragma once

#include "analysis/parallel/classifier.h"
#include "analysis/results.h"

/* An MPI rank, or a process with OpenMP threads. Times are on the shared axis, and 0 where nothing was seen.
 */
typedef struct {
    CtResult *result;
    guint result_index;
    CtId run;
    CtId event;  /* the run's wall-clock */
    CtId thread; /* one of its own */
    guint job;
    guint threads; /* the most that took part at one time */
    bool calls_mpi;
    bool uses_openmp;
    uint64_t first;
    uint64_t last;
    uint64_t first_in_openmp;
    uint64_t start_up_end;
    uint64_t shutdown_start;
    uint64_t shutdown_end;
} CtParallelProcess;

/* Processes that may wait for one another. */
typedef struct {
    GPtrArray *processes;
    bool calls_mpi;
    bool is_whole;
    /* From `first` to `from` is its start-up, and from `to` to `last` its shutdown. */
    uint64_t first, from, to, last;
} CtParallelJob;

typedef struct {
    CtClassifier *classifier;
    GPtrArray *processes; /* those of a run stand together */
    GArray *jobs;         /* CtParallelJob */
    GPtrArray *owners;    /* for each result, an array of the process of each thread that takes part */
    GPtrArray *notes;
} CtSurvey;

/* NULL if the thread takes no part. */
static inline CtParallelProcess *ct_survey_process(const CtSurvey *survey, guint result_index, CtId thread)
{
    return ((CtParallelProcess **)survey->owners->pdata[result_index])[thread];
}

static inline CtParallelJob *ct_survey_job(const CtSurvey *survey, guint job)
{
    return &g_array_index(survey->jobs, CtParallelJob, job);
}

static inline bool ct_processes_share_run(const CtParallelProcess *a, const CtParallelProcess *b)
{
    return a->result == b->result && a->run == b->run;
}

static inline bool ct_survey_has_ranks(const CtSurvey *survey, const CtParallelProcess *process)
{
    return ct_survey_job(survey, process->job)->processes->len > 1;
}

/* How many others there are: ranks, or threads if the job has one process. */
static inline guint ct_survey_peers(const CtSurvey *survey, const CtParallelProcess *process)
{
    guint ranks = ct_survey_job(survey, process->job)->processes->len;
    return (ranks > 1 ? ranks : process->threads) - 1;
}

/* Narrows some time that a process spent on `activity` to what lies between start-up and shutdown. False if
 * nothing does. */
static inline bool ct_survey_narrow(const CtSurvey *survey, const CtParallelProcess *process,
                                    CtActivity activity, uint64_t *from, uint64_t *to)
{
    const CtParallelJob *job = ct_survey_job(survey, process->job);
    *from = MAX(*from, MAX(job->from, activity == CT_IN_SHUTDOWN ? process->shutdown_start : 0));
    *to = MIN(*to, job->to);
    return activity != CT_IN_START_UP && *from < *to;
}

/* -1 if the launcher was recorded as a whole. */
static inline int32_t ct_process_rank(const CtParallelProcess *process)
{
    return ct_result_run(process->result, process->run)->rank;
}
