#include "analysis/diff/runs.h"

#include <signal.h>
#include <sys/stat.h>

#include "analysis/runs/partial.h"
#include "base/error.h"
#include "base/notes.h"

enum {
    SIGNALLED_STATUS = 128, /* a shell adds the signal's number to it */
};

static int32_t worst_status(const CtResult *result)
{
    int32_t status = 0;
    for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++)
        status = MAX(status, ct_result_run(result, id)->exit_status);
    return status;
}

static bool check_whole(const CtResult *result, const CtColumn *column, GError **error)
{
    g_autoptr(GPtrArray) reasons = ct_notes_new();
    ct_partial_add_reasons(result, reasons);
    if (column->method != CT_METHOD_EXACT)
        ct_partial_add_lost_samples(result, reasons);
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    ct_jobs_add(jobs, result, 0);
    ct_jobs_add_missing(jobs, reasons);
    int32_t status = worst_status(result);
    if (status > SIGNALLED_STATUS && status < SIGNALLED_STATUS + NSIG)
        ct_notes_add(reasons, "signal %d ended it, with status %d", status - SIGNALLED_STATUS, status);
    g_autofree char *why = ct_partial_join(reasons);
    return !*why || ct_fail(error, CT_ERROR_INPUT,
                            "%s covers only part of the program (%s), so its total cannot be judged.",
                            ct_result_path(result), why);
}

bool ct_compared_runs_check_whole(const CtComparedRuns *runs, const CtColumn *column, GError **error)
{
    const CtResult *first = NULL;
    for (guint i = 0; i < runs->before->len + runs->after->len; i++) {
        bool is_before = i < runs->before->len;
        const CtResult *result = ct_results_get(
            is_before ? runs->before->pdata[i] : runs->after->pdata[i - runs->before->len], 0, error);
        if (!result || !check_whole(result, column, error))
            return false;
        first = first ?: result;
        if (worst_status(result) != worst_status(first))
            return ct_fail(
                error, CT_ERROR_INPUT,
                "the program exited with status %d before and %d %s, so the totals cannot be judged: a "
                "run that fails early would pass.",
                worst_status(first), worst_status(result), is_before ? "in another run before" : "after");
    }
    return true;
}

static bool is_one_recording(const CtResult *left, const CtResult *right)
{
    const CtRun *a = ct_result_first_run(left), *b = ct_result_first_run(right);
    if (a->started && a->started == b->started && a->duration == b->duration)
        return true;
    struct stat one, other;
    return stat(ct_result_path(left), &one) == 0 && stat(ct_result_path(right), &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static bool check_pair(const CtResult *left, const CtResult *right, GError **error)
{
    if (ct_result_first_run(left)->rank != ct_result_first_run(right)->rank)
        return ct_fail(error, CT_ERROR_USAGE,
                       "%s and %s are different ranks, not repetitions. Make one result of each job with "
                       "'clocktick merge -o FILE', and give diff those.",
                       ct_result_path(left), ct_result_path(right));
    return !is_one_recording(left, right) ||
           ct_fail(error, CT_ERROR_USAGE,
                   "%s and %s are the same recording, which would make the runs seem steadier than they are. "
                   "Give each run once.",
                   ct_result_path(left), ct_result_path(right));
}

static bool check_side(const GPtrArray *side, const char *name, GPtrArray *notes, GError **error)
{
    g_autofree const CtResult **results = g_new(const CtResult *, side->len);
    for (guint i = 0; i < side->len; i++) {
        if (!(results[i] = ct_results_get(side->pdata[i], 0, error)))
            return false;
        for (guint earlier = 0; earlier < i; earlier++)
            if (!check_pair(results[earlier], results[i], error))
                return false;
        if (g_strcmp0(ct_result_first_run(results[0])->command, ct_result_first_run(results[i])->command) !=
            0)
            ct_notes_add(notes, "The runs %s are not all of one command, which may widen their spread.",
                         name);
    }
    return true;
}

bool ct_compared_runs_check_repetitions(const CtComparedRuns *runs, GPtrArray *notes, GError **error)
{
    return check_side(runs->before, "before", notes, error) && check_side(runs->after, "after", notes, error);
}
