#include "analysis/job.h"

#include "base/notes.h"

/* Hosts' clocks differ, and a short job's ranks need not overlap. */
static const double CLOCK_TOLERANCE = 10e9;

struct CtJob {
    GHashTable *ranks;
    GHashTable *hosts;
    int32_t highest;
    int32_t repeated; /* or -1 */
    double first_end, last_start;
    int32_t first_to_end, last_to_start;
};

CtJob *ct_job_new(void)
{
    CtJob *job = g_new(CtJob, 1);
    *job = (CtJob){g_hash_table_new(NULL, NULL), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   .repeated = -1, .first_end = G_MAXDOUBLE};
    return job;
}

void ct_job_free(CtJob *job)
{
    g_hash_table_unref(job->ranks);
    g_hash_table_unref(job->hosts);
    g_free(job);
}

void ct_job_add_run(CtJob *job, const CtRun *run)
{
    if (run->rank < 0)
        return;
    if (!g_hash_table_add(job->ranks, GINT_TO_POINTER(run->rank)))
        job->repeated = run->rank;
    g_hash_table_add(job->hosts, g_strdup(run->host));
    job->highest = MAX(job->highest, run->rank);
    double end = (double)run->started + run->duration;
    if (end < job->first_end) {
        job->first_end = end;
        job->first_to_end = run->rank;
    }
    if (run->started > job->last_start) {
        job->last_start = run->started;
        job->last_to_start = run->rank;
    }
}

char *ct_job_describe(const CtJob *job)
{
    guint ranks = g_hash_table_size(job->ranks), hosts = g_hash_table_size(job->hosts);
    return ranks < 2 ? NULL : g_strdup_printf("%u ranks on %u host%s", ranks, hosts, hosts == 1 ? "" : "s");
}

void ct_job_add_notes(const CtJob *job, GPtrArray *notes)
{
    guint count = g_hash_table_size(job->ranks);
    int32_t missing = 0;
    while (g_hash_table_contains(job->ranks, GINT_TO_POINTER(missing)))
        missing++;
    if (count > 1 && missing < job->highest)
        ct_notes_add(
            notes, "Of ranks 0 to %d only %u are here, and the numbers cover those. The first missing is %d.",
            job->highest, count, missing);
    if (job->repeated >= 0)
        ct_notes_add(notes,
                     "Rank %d is here more than once, and each counts as a rank. The files are of different "
                     "jobs, or one of them is a merge of the others.",
                     job->repeated);
    else if (count > 1 && job->last_start > job->first_end + CLOCK_TOLERANCE)
        ct_notes_add(notes,
                     "Rank %d ended %.0f s before rank %d started. Is its file left from an earlier job?",
                     job->first_to_end, (job->last_start - job->first_end) / 1e9, job->last_to_start);
}
