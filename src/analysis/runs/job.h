/* Sorts the runs of some results into the parallel jobs that they were ranks of. */
#pragma once

#include "result/reader.h"

typedef struct CtJobs CtJobs;

CtJobs *ct_jobs_new(void);
void ct_jobs_free(CtJobs *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtJobs, ct_jobs_free)

/* Runs that are no ranks are ignored. `index` is the caller's for the result. Add all before asking. */
void ct_jobs_add(CtJobs *jobs, const CtResult *result, guint index);

/* A run that is a rank. */
typedef struct {
    guint index;
    CtId run;
    guint job;        /* from 0 */
    bool is_of_whole; /* none of the job's ranks is missing */
    const char *host; /* equal ones have one pointer, which lives as long as the jobs */
    double start;     /* nanoseconds since 1970, by that host's clock */
    double end;
} CtJobMember;

/* CtJobMember, by job and then by host. The caller frees the array. */
GArray *ct_jobs_members(CtJobs *jobs);

/* Sets `left_over[index]` for each result that holds only what a later job has left of an earlier one. An
 * earlier job that is whole is taken to be there on purpose, unless `newest_only`. */
void ct_jobs_find_left_over(CtJobs *jobs, bool newest_only, bool *left_over);

/* "4 ranks on 2 hosts", or NULL with fewer than two ranks. The caller frees it. */
char *ct_jobs_describe(CtJobs *jobs);

/* Warns if more jobs than expected are summed. */
void ct_jobs_add_notes(CtJobs *jobs, guint expected, GPtrArray *notes);

/* Adds a clause for each job that lacks some of its ranks. */
void ct_jobs_add_missing(CtJobs *jobs, GPtrArray *reasons);
