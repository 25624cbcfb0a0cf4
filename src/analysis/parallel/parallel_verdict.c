#include "analysis/parallel/parallel_verdict.h"

#include <math.h>

#include "analysis/parallel/region_table.h"
#include "analysis/parallel/site_table.h"
#include "base/brief_name.h"
#include "base/text.h"

enum {
    ENOUGH_SAMPLES = 100,
    NAMED_RANKS = 4,
    UNEVEN_PERCENT = 10,
};

/* Rules of thumb, as shares of the time or of the waiting. */
static const double LITTLE_WAITING = 0.05, MOSTLY = 0.5, NOTABLE = 0.1, OVERSUBSCRIBED = 0.2;

/* Further apart than this, a selection holds the waits without their causes, or the reverse. */
static const double UNMATCHED = 0.2;

static const double SHORTEST_SAID = 5e6; /* nanoseconds: less would read as 0.00 s */

void ct_wait_totals_add(CtWaitTotals *totals, const CtWaitPoint *point)
{
    bool in_openmp = point->site && point->site->activity == CT_IN_OPENMP;
    totals->has_threads |= point->process->threads > 1;
    if (point->event == CT_OF_WAIT_CAUSED) {
        totals->caused_by_ready += point->site && point->key->state == CT_STATE_READY ? point->value : 0;
        *(!point->site ? &totals->caused_by_code
          : in_openmp  ? &totals->caused_by_openmp
                       : &totals->caused_by_mpi) += point->value;
        return;
    }
    *(!point->site ? &totals->useful : in_openmp ? &totals->in_openmp : &totals->in_mpi) += point->value;
    totals->on_locks += in_openmp && ct_openmp_call_is_lock(point->site->name) ? point->value : 0;
    bool is_blocked = point->key->state != CT_STATE_RUNNING && point->key->state != CT_STATE_READY;
    totals->unplaced += is_blocked && point->key->stack_end == CT_STACK_NONE ? point->value : 0;
    totals->ready += point->key->state == CT_STATE_READY ? point->value : 0;
}

void ct_survey_ends(const CtSurvey *survey, double *start_up, double *shutdown)
{
    *start_up = *shutdown = 0;
    for (guint i = 0; i < survey->jobs->len; i++) {
        const CtParallelJob *job = ct_survey_job(survey, i);
        *start_up += (double)(job->from - job->first) / survey->jobs->len;
        *shutdown += (double)(job->last - job->to) / survey->jobs->len;
    }
}

static double waiting(const CtWaitTotals *totals)
{
    return totals->in_mpi + totals->in_openmp;
}

static double caused(const CtWaitTotals *totals)
{
    return totals->caused_by_code + totals->caused_by_mpi + totals->caused_by_openmp;
}

/* Whether the selection holds the causes of waits that lie outside it. */
static bool lacks_waits(const CtWaitTotals *totals)
{
    double outside = caused(totals) - waiting(totals);
    return outside > UNMATCHED * waiting(totals) &&
           outside > LITTLE_WAITING * (totals->useful + waiting(totals));
}

static bool has_mpi(const CtSurvey *survey)
{
    for (guint i = 0; i < survey->jobs->len; i++)
        if (ct_survey_job(survey, i)->calls_mpi)
            return true;
    return false;
}

/* "rank 3", "ranks 0, 4, 8, 12 and 60 more", or "process 4711". */
static char *name_late(const GPtrArray *late)
{
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    bool are_ranks = ct_process_rank(late->pdata[0]) >= 0;
    for (guint i = 0; i < late->len; i++) {
        const CtParallelProcess *process = late->pdata[i];
        int32_t pid = ct_result_thread(process->result, process->thread)->pid;
        g_ptr_array_add(numbers, g_strdup_printf("%d", are_ranks ? ct_process_rank(process) : pid));
    }
    g_autofree char *list = ct_text_list(numbers, NAMED_RANKS);
    const char *plural = late->len == 1 ? "" : are_ranks ? "s" : "es";
    return g_strdup_printf("%s%s %s", are_ranks ? "rank" : "process", plural, list);
}

static void say_late_ranks(const CtCause *cause, const char *extent, GString *text)
{
    g_autofree char *late = name_late(cause->late);
    g_string_append_printf(text, ", %s for %s%s%s. %s %.2f s longer %sthan the others.", extent,
                           cause->code.text ?: "",
                           !cause->code.text                             ? ""
                           : ct_process_rank(cause->late->pdata[0]) >= 0 ? " on "
                                                                         : " in ",
                           late, cause->late->len == 1 ? "It works" : "Each works", cause->code.weight / 1e9,
                           cause->code.is_one_function ? "there " : "");
}

/* What the threads of a process wait for. */
static void say_openmp_cause(const CtParallelFindings *findings, GString *text)
{
    if (findings->totals->on_locks > MOSTLY * waiting(findings->totals)) {
        g_string_append(text, " They queue for a lock or a critical section.");
        return;
    }
    const CtRow *row = findings->regions->rows->len > 0 ? findings->regions->rows->pdata[0] : NULL;
    if (!row || !(row->cells[CT_REGION_WAIT_CAUSED].value > MOSTLY * findings->totals->caused_by_code))
        return;
    g_autofree char *region = ct_name_brief(row->labels[0].text);
    double imbalance = row->cells[CT_REGION_IMBALANCE].value;
    if (g_str_equal(region, CT_SERIAL_CODE))
        g_string_append(text, " That is serial code, outside any parallel region.");
    else if (imbalance >= UNEVEN_PERCENT)
        g_string_append_printf(text, " In %s, the busiest thread works %.0f%% longer than the mean.", region,
                               imbalance);
    else if (!isnan(imbalance))
        g_string_append_printf(
            text, " In %s, the threads work equally long in all, but not at the same times.", region);
}

static void say_cause(const CtParallelFindings *findings, GString *text)
{
    const CtWaitTotals *totals = findings->totals;
    const CtCause *cause = findings->cause;
    if (fabs(caused(totals) - waiting(totals)) > UNMATCHED * waiting(totals)) {
        g_string_append(text, ".");
        return;
    }
    const char *extent = cause->explained < MOSTLY * totals->caused_by_code ? "partly" : "mostly";
    if (totals->caused_by_code < MOSTLY * caused(totals)) {
        g_string_append_printf(text, ", mostly for %s: none is at work meanwhile.",
                               totals->caused_by_ready > MOSTLY * (caused(totals) - totals->caused_by_code)
                                   ? "one another to get a CPU"
                               : totals->caused_by_mpi > totals->caused_by_openmp
                                   ? "the communication itself"
                                   : "the OpenMP runtime itself");
    } else if (cause->late->len > 0) {
        say_late_ranks(cause, extent, text);
    } else {
        g_string_append_printf(text, cause->code.text ? ", %s for %s." : ", for no one function.", extent,
                               cause->code.text);
        if (totals->in_openmp > totals->in_mpi)
            say_openmp_cause(findings, text);
        else
            g_string_append(text, " No rank is always the late one.");
    }
}

static void say_site(const CtParallelFindings *findings, GString *text)
{
    const CtWaitTotals *totals = findings->totals;
    const CtRow *row = findings->sites->rows->pdata[0];
    double share = row->cells->value / waiting(totals);
    if (MIN(totals->in_mpi, totals->in_openmp) > NOTABLE * waiting(totals))
        g_string_append_printf(text, " Of the waiting, %.0f%% is in MPI and %.0f%% in OpenMP.",
                               100 * totals->in_mpi / waiting(totals),
                               100 * totals->in_openmp / waiting(totals));
    else if (totals->in_mpi > totals->in_openmp && share > NOTABLE)
        g_string_append_printf(
            text, " Of the waiting, %.0f%% is in %s%s%s.", 100 * share, row->labels[CT_SITE_FUNCTION].text,
            row->labels[CT_SITE_LINE].text ? " at " : "", row->labels[CT_SITE_LINE].text ?: "");
}

static void say_context(const CtParallelFindings *findings, double elapsed, GString *text)
{
    CtEfficiency efficiency = findings->efficiency;
    if (isfinite(efficiency.load_balance))
        g_string_append_printf(text,
                               " Parallel efficiency is %.0f%%: load balance %.0f%%, times communication "
                               "efficiency %.0f%%.",
                               efficiency.parallel, efficiency.load_balance, efficiency.communication);
    if (findings->totals->ready > OVERSUBSCRIBED * elapsed)
        g_string_append_printf(text,
                               " For %.0f%% of the time they were ready to run but had no CPU, so with a CPU "
                               "each these figures would differ.",
                               100 * findings->totals->ready / elapsed);
    double start_up, shutdown;
    ct_survey_ends(findings->survey, &start_up, &shutdown);
    if (start_up + shutdown < SHORTEST_SAID)
        return;
    if (has_mpi(findings->survey))
        g_string_append_printf(text, " Start-up (%.2f s) and shutdown (%.2f s) are left out.", start_up / 1e9,
                               shutdown / 1e9);
    else if (start_up >= SHORTEST_SAID)
        g_string_append_printf(text, " The %.2f s before the first parallel region are left out.",
                               start_up / 1e9);
}

char *ct_parallel_verdict_new(const CtParallelFindings *findings)
{
    const CtWaitTotals *totals = findings->totals;
    double elapsed = totals->useful + waiting(totals);
    if (!(elapsed > 0))
        return g_strdup("Nothing was measured between start-up and shutdown.");
    if (totals->unplaced > UNMATCHED * elapsed)
        return g_strdup_printf(
            "For %.0f%% of the time the threads were blocked in places that were not seen, so how "
            "long they waited in MPI or OpenMP cannot be told. Start the program under clocktick, "
            "rather than attach to it.",
            100 * totals->unplaced / elapsed);
    GString *text =
        g_string_new(findings->samples < ENOUGH_SAMPLES ? "This rests on too few samples to trust. " : "");
    const char *who = !has_mpi(findings->survey) ? "Threads"
                      : totals->has_threads      ? "The ranks' threads"
                                                 : "Ranks";
    if (lacks_waits(totals)) {
        g_string_append_printf(
            text, "What is selected waits %.0f%% of its time, and keeps others waiting for %.2f s",
            100 * waiting(totals) / elapsed, caused(totals) / 1e9);
        g_string_append_printf(text, findings->cause->code.text ? ", mostly for %s." : ".",
                               findings->cause->code.text);
        return g_string_free(text, false);
    }
    g_string_append_printf(text, "%s wait %.0f%% of the time", who, 100 * waiting(totals) / elapsed);
    if (waiting(totals) < LITTLE_WAITING * elapsed) {
        g_string_append(text, ", so waiting is not the limit.");
    } else {
        say_cause(findings, text);
        say_site(findings, text);
    }
    say_context(findings, elapsed, text);
    return g_string_free(text, false);
}
