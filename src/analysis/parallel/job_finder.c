#include "analysis/parallel/job_finder.h"

#include "analysis/parallel/host_clocks.h"
#include "analysis/parallel/participants.h"
#include "analysis/runs/job.h"
#include "analysis/runs/time_axis.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/order.h"
#include "base/step.h"

static void clear_job(void *job)
{
    g_ptr_array_unref(((CtParallelJob *)job)->processes);
}

void ct_survey_free(CtSurvey *survey)
{
    ct_classifier_free(survey->classifier);
    g_ptr_array_unref(survey->processes);
    g_array_unref(survey->jobs);
    g_ptr_array_unref(survey->owners);
    g_ptr_array_unref(survey->notes);
    g_free(survey);
}

static void add_job(CtSurvey *survey, CtParallelProcess *const *processes, guint count, bool is_whole)
{
    CtParallelJob job = {g_ptr_array_new(), .is_whole = is_whole};
    for (guint i = 0; i < count; i++) {
        processes[i]->job = survey->jobs->len;
        job.calls_mpi |= processes[i]->calls_mpi;
        g_ptr_array_add(job.processes, processes[i]);
    }
    g_array_append_val(survey->jobs, job);
}

/* Without MPI, processes do not wait for one another. */
static void add_jobs(CtSurvey *survey, CtParallelProcess *const *processes, guint count, bool is_whole)
{
    bool calls_mpi = false;
    for (guint i = 0; i < count; i++)
        calls_mpi |= processes[i]->calls_mpi;
    if (calls_mpi)
        add_job(survey, processes, count, is_whole);
    for (guint i = 0; !calls_mpi && i < count; i++)
        if (processes[i]->uses_openmp)
            add_job(survey, &processes[i], 1, true);
}

static int compare_runs(const CtParallelProcess *process, guint result_index, CtId run)
{
    return CT_COMPARE(process->result_index, result_index) ?: CT_COMPARE(process->run, run);
}

static int compare_runs_then_starts(const void *left, const void *right)
{
    const CtParallelProcess *a = *(CtParallelProcess *const *)left, *b = *(CtParallelProcess *const *)right;
    return compare_runs(a, b->result_index, b->run) ?: CT_COMPARE(a->first, b->first);
}

/* False if the rank has none. */
static bool add_processes_of(const CtSurvey *survey, const CtJobMember *rank, GPtrArray *found)
{
    void **all = survey->processes->pdata;
    guint count = survey->processes->len, before = found->len;
    for (guint at = CT_PARTITION_POINT(i, count, compare_runs(all[i], rank->index, rank->run) < 0);
         at < count && compare_runs(all[at], rank->index, rank->run) == 0; at++)
        g_ptr_array_add(found, all[at]);
    return found->len > before;
}

static void group_ranks(CtSurvey *survey, const GArray *members)
{
    const CtJobMember *ranks = (const CtJobMember *)members->data;
    for (guint first = 0, end = 0; first < members->len; first = end) {
        g_autoptr(GPtrArray) processes = g_ptr_array_new();
        bool is_whole = ranks[first].is_of_whole;
        for (; end < members->len && ranks[end].job == ranks[first].job; end++)
            is_whole &= add_processes_of(survey, &ranks[end], processes);
        add_jobs(survey, (CtParallelProcess **)processes->pdata, processes->len, is_whole);
    }
}

/* Where a launcher was recorded as a whole, or a script that starts several, a job's processes overlap. */
static void group_others(CtSurvey *survey)
{
    CtParallelProcess **all = (CtParallelProcess **)survey->processes->pdata;
    for (guint first = 0, end = 0; first < survey->processes->len; first = end) {
        uint64_t last = all[first]->last;
        for (; end < survey->processes->len && all[end]->first <= last &&
               compare_runs(all[end], all[first]->result_index, all[first]->run) == 0;
             end++)
            last = MAX(last, all[end]->last);
        if (ct_process_rank(all[first]) < 0)
            add_jobs(survey, all + first, end - first, true);
    }
}

/* Start-up ends when the last rank has left MPI_Init, and shutdown starts when the last has reached
 * MPI_Finalize: until then, the others there are waiting for it. Without MPI, start-up is what comes before
 * the first region. */
static void find_times(CtParallelJob *job)
{
    CtParallelProcess **processes = (CtParallelProcess **)job->processes->pdata;
    uint64_t shutdown_end = 0, first_to_end = G_MAXUINT64, first_cut_off = G_MAXUINT64;
    job->first = G_MAXUINT64;
    for (guint i = 0; i < job->processes->len; i++) {
        const CtParallelProcess *process = processes[i];
        job->first = MIN(job->first, process->first);
        job->last = MAX(job->last, process->last);
        uint64_t started = job->calls_mpi ? process->start_up_end : process->first_in_openmp;
        job->from = MAX(job->from, MAX(started, process->first));
        shutdown_end = MAX(shutdown_end, process->shutdown_end);
        first_to_end = MIN(first_to_end, process->last);
        if (!ct_result_run(process->result, process->run)->complete)
            first_cut_off = MIN(first_cut_off, process->last);
    }
    /* The last rank may have passed through MPI_Finalize between two samples. */
    for (guint i = 0; i < job->processes->len; i++)
        job->to = MAX(job->to, processes[i]->shutdown_start ?: MIN(processes[i]->last, shutdown_end));
    job->to = MAX(MIN(shutdown_end ? job->to : first_to_end, first_cut_off), job->from);
}

/* Ranks without MPI or OpenMP belong to no job. */
static void forget_jobless(CtSurvey *survey, CtResults *results)
{
    for (guint index = 0; index < survey->owners->len; index++) {
        CtParallelProcess **owners = survey->owners->pdata[index];
        for (CtId id = ct_result_count(ct_results_get(results, index, NULL), CT_THREADS); id > 0; id--)
            owners[id] = owners[id] && owners[id]->job != G_MAXUINT ? owners[id] : NULL;
    }
    g_autoptr(GPtrArray) all = g_steal_pointer(&survey->processes);
    survey->processes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < all->len; i++)
        if (((CtParallelProcess *)all->pdata[i])->job != G_MAXUINT)
            g_ptr_array_add(survey->processes, g_steal_pointer(&all->pdata[i]));
}

static void find_jobs(CtSurvey *survey, CtResults *results)
{
    g_ptr_array_sort(survey->processes, compare_runs_then_starts);
    for (guint i = 0; i < survey->processes->len; i++)
        ((CtParallelProcess *)survey->processes->pdata[i])->job = G_MAXUINT;
    group_ranks(survey, ct_time_axis_members(results));
    group_others(survey);
    forget_jobless(survey, results);
    for (guint i = 0; i < survey->jobs->len; i++) {
        CtParallelJob *job = ct_survey_job(survey, i);
        if (job->is_whole)
            ct_host_clocks_align(job, survey->notes);
        else
            ct_notes_add(survey->notes, "wait-caused and the efficiencies take every rank of the job, "
                                        "recorded with --analysis parallel, and some are not here.");
        find_times(job);
    }
}

CtSurvey *ct_survey_new(CtResults *results, GError **error)
{
    CtResult *first = ct_time_axis_share(results, error) ? ct_results_get(results, 0, error) : NULL;
    if (!first)
        return NULL;
    g_auto(CtStep) step = ct_step_begin("finding the waits");
    g_autoptr(CtSurvey) survey = g_new(CtSurvey, 1);
    *survey = (CtSurvey){ct_classifier_new(first), g_ptr_array_new_with_free_func(g_free),
                         g_array_new(false, false, sizeof(CtParallelJob)),
                         g_ptr_array_new_with_free_func(g_free), ct_notes_new()};
    g_array_set_clear_func(survey->jobs, clear_job);
    bool has_stacks = false;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return NULL;
        has_stacks |= ct_participants_add(survey, result, index);
        ct_step_advance(&step, index + 1, ct_results_count(results));
    }
    find_jobs(survey, results);
    if (!has_stacks)
        ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "waiting is found in the elapsed time and call stacks of every thread, which this result lacks. "
            "'clocktick record --analysis parallel -- ./program' records them.");
    else if (survey->jobs->len == 0)
        ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "no thread was seen in MPI or OpenMP. 'clocktick report --by state,function' shows waiting of "
            "other kinds.");
    return survey->jobs->len > 0 ? g_steal_pointer(&survey) : NULL;
}
