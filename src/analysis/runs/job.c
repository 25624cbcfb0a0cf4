#include "analysis/runs/job.h"

#include "base/notes.h"
#include "base/order.h"

/* Hosts' clocks differ, and a short job's ranks need not overlap. */
static const double CLOCK_TOLERANCE = 10e9;

/* A launcher starts a host's ranks in order, but those that take less than this can overtake each other. */
static const double LAUNCH_JITTER = 50e6;

enum {
    /* Of the jobs that started next after a run, how many it is tried in. */
    JOBS_TRIED = 100,
};

typedef struct Job Job;

/* Its strings are compared by pointer. */
typedef struct {
    guint index;
    CtId run;
    int32_t number;
    uint32_t count;
    const char *job_name, *host, *command;
    double start, end;
    const Job *job;
} Rank;

struct Job {
    GHashTable *numbers;
    const Rank *earliest;
    int32_t highest;
    guint number;
};

struct CtJobs {
    GStringChunk *strings;
    GArray *ranks;
    GPtrArray *jobs; /* the newest first; NULL until they are asked for */
};

CtJobs *ct_jobs_new(void)
{
    CtJobs *jobs = g_new(CtJobs, 1);
    *jobs = (CtJobs){g_string_chunk_new(1024), g_array_new(false, false, sizeof(Rank))};
    return jobs;
}

void ct_jobs_free(CtJobs *jobs)
{
    g_clear_pointer(&jobs->jobs, g_ptr_array_unref);
    g_array_unref(jobs->ranks);
    g_string_chunk_free(jobs->strings);
    g_free(jobs);
}

void ct_jobs_add(CtJobs *jobs, const CtResult *result, guint index)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++) {
        const CtRun *run = ct_result_run(result, id);
        if (run->rank < 0 || run->repetition > 0)
            continue;
        Rank rank = {
            .index = index,
            .run = id,
            .number = run->rank,
            .count = run->rank_count,
            .job_name = g_string_chunk_insert_const(jobs->strings, run->job),
            .host = g_string_chunk_insert_const(jobs->strings, run->host),
            .command = g_string_chunk_insert_const(jobs->strings, run->command),
            .start = (double)run->started,
            .end = (double)run->started + run->duration,
        };
        g_array_append_val(jobs->ranks, rank);
    }
}

static bool has_rank(const Job *job, int32_t number)
{
    return g_hash_table_contains(job->numbers, GINT_TO_POINTER(number));
}

/* For ranks whose launcher named no job. A smaller job leaves the higher ranks of the one before it. */
static bool ran_before(const Rank *rank, const Job *job)
{
    const Rank *later = job->earliest;
    if (rank->end + CLOCK_TOLERANCE < later->start)
        return true;
    if (rank->end >= later->start || rank->number < job->highest)
        return false;
    return rank->command != later->command ||
           (rank->count == 0 && rank->host == later->host && rank->end - rank->start > LAUNCH_JITTER);
}

static bool belongs(const Rank *rank, const Job *job)
{
    return rank->job_name == job->earliest->job_name && rank->count == job->earliest->count &&
           !has_rank(job, rank->number) && (*rank->job_name || !ran_before(rank, job));
}

static Job *job_for(GPtrArray *jobs, const Rank *rank)
{
    for (guint i = jobs->len - MIN(jobs->len, JOBS_TRIED); i < jobs->len; i++)
        if (belongs(rank, jobs->pdata[i]))
            return jobs->pdata[i];
    Job *job = g_new(Job, 1);
    *job = (Job){g_hash_table_new(NULL, NULL), .number = jobs->len};
    g_ptr_array_add(jobs, job);
    return job;
}

static void free_job(void *job)
{
    g_hash_table_unref(((Job *)job)->numbers);
    g_free(job);
}

static int compare_newest_first(const void *left, const void *right)
{
    const Rank *a = left, *b = right;
    return CT_COMPARE(b->start, a->start);
}

static const GPtrArray *sorted(CtJobs *jobs)
{
    if (jobs->jobs)
        return jobs->jobs;
    jobs->jobs = g_ptr_array_new_with_free_func(free_job);
    g_array_sort(jobs->ranks, compare_newest_first);
    for (guint i = 0; i < jobs->ranks->len; i++) {
        Rank *rank = &g_array_index(jobs->ranks, Rank, i);
        Job *job = job_for(jobs->jobs, rank);
        g_hash_table_add(job->numbers, GINT_TO_POINTER(rank->number));
        job->earliest = rank;
        job->highest = MAX(job->highest, rank->number);
        rank->job = job;
    }
    return jobs->jobs;
}

/* At the least, if the launcher did not say. */
static uint32_t size_of(const Job *job)
{
    return MAX(job->earliest->count, (uint32_t)job->highest + 1);
}

static bool is_whole(const Job *job)
{
    return g_hash_table_size(job->numbers) == size_of(job);
}

static int compare_members(const void *left, const void *right)
{
    const CtJobMember *a = left, *b = right;
    return CT_COMPARE(a->job, b->job) ?: strcmp(a->host, b->host);
}

GArray *ct_jobs_members(CtJobs *jobs)
{
    sorted(jobs);
    GArray *members = g_array_new(false, false, sizeof(CtJobMember));
    for (guint i = 0; i < jobs->ranks->len; i++) {
        const Rank *rank = &g_array_index(jobs->ranks, Rank, i);
        CtJobMember member = {rank->index, rank->run,   rank->job->number, is_whole(rank->job),
                              rank->host,  rank->start, rank->end};
        g_array_append_val(members, member);
    }
    g_array_sort(members, compare_members);
    return members;
}

/* An earlier job is there on purpose if it is whole, or if the same part of it is as of the newest. */
static bool is_wanted(const Rank *rank, const Job *newest)
{
    const Job *job = rank->job;
    bool is_counterpart = g_hash_table_size(job->numbers) == g_hash_table_size(newest->numbers) &&
                          job->highest == newest->highest;
    return is_counterpart || (is_whole(job) && (rank->count > 0 || has_rank(newest, 0)));
}

void ct_jobs_find_left_over(CtJobs *jobs, bool newest_only, bool *left_over)
{
    const Job *newest = sorted(jobs)->len > 0 ? jobs->jobs->pdata[0] : NULL;
    for (guint i = 0; i < jobs->ranks->len; i++)
        left_over[g_array_index(jobs->ranks, Rank, i).index] = true;
    for (guint i = 0; newest && i < jobs->ranks->len; i++) {
        const Rank *rank = &g_array_index(jobs->ranks, Rank, i);
        if (rank->job == newest || (!newest_only && is_wanted(rank, newest)))
            left_over[rank->index] = false;
    }
}

char *ct_jobs_describe(CtJobs *jobs)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < jobs->ranks->len; i++)
        g_hash_table_add(seen, (void *)g_array_index(jobs->ranks, Rank, i).host);
    guint ranks = jobs->ranks->len, hosts = g_hash_table_size(seen), count = sorted(jobs)->len;
    g_autofree char *of_jobs = count > 1 ? g_strdup_printf(" of %u jobs", count) : g_strdup("");
    return ranks < 2
               ? NULL
               : g_strdup_printf("%u ranks%s on %u host%s", ranks, of_jobs, hosts, hosts == 1 ? "" : "s");
}

void ct_jobs_add_notes(CtJobs *jobs, guint expected, GPtrArray *notes)
{
    if (sorted(jobs)->len > expected)
        ct_notes_add(notes,
                     "These are the ranks of %u jobs, or of one job more than once, and they are summed. "
                     "--by result keeps the files apart.",
                     jobs->jobs->len);
}

void ct_jobs_add_missing(CtJobs *jobs, GPtrArray *reasons)
{
    for (guint i = 0; i < MIN(sorted(jobs)->len, JOBS_TRIED); i++) {
        const Job *job = jobs->jobs->pdata[i];
        if (is_whole(job))
            continue;
        int32_t missing = 0;
        while (has_rank(job, missing))
            missing++;
        guint here = g_hash_table_size(job->numbers);
        g_autofree char *size =
            g_strdup_printf("%s%u", job->earliest->count ? "" : "at least ", size_of(job));
        if (here == 1)
            ct_notes_add(reasons, "this is rank %d of %s", job->highest, size);
        else
            ct_notes_add(reasons, "only %u of %s ranks are here, and the first missing is %d", here, size,
                         missing);
    }
}
