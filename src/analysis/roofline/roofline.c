#include "analysis/roofline/roofline.h"

#include <math.h>

#include "analysis/query/run.h"
#include "analysis/roofline/conclusion.h"
#include "analysis/roofline/rows.h"
#include "analysis/runs/machine.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"

/* Otherwise the counts and the times would be of different amounts of work. */
static bool are_paired(const CtRooflineSources *sources, GError **error)
{
    guint simulated = sources->simulated_runs;
    return (sources->timed_runs == sources->exact_runs &&
            (simulated == 0 || simulated == sources->exact_runs)) ||
           ct_fail(error, CT_ERROR_INPUT,
                   "these results have %u counted runs, of which %u are simulated, and %u native ones. Give "
                   "a native run for each simulated one, and no others.",
                   sources->exact_runs, simulated, sources->timed_runs);
}

static const CtRun *check_sources(CtResults *results, CtRooflineSources *sources, GError **error)
{
    const CtResult *result =
        ct_roofline_sources(results, sources, error) ? ct_results_get(results, sources->result, error) : NULL;
    if (!result)
        return NULL;
    const CtRun *run = sources->run ? ct_result_run(result, sources->run) : ct_result_first_run(result);
    bool has_traffic =
        sources->simulated_runs || (sources->exact_runs && !isnan(ct_counted_traffic(results, sources).all));
    if (has_traffic && sources->timed_runs)
        return are_paired(sources, error) ? run : NULL;
    const char *lack = !sources->exact_runs ? "exact counts of FLOPs"
                       : !has_traffic
                           ? "memory traffic"
                           : "the times of a native run, and those of a simulated one mean nothing";
    if (run->rank >= 0)
        ct_fail(
            error, CT_ERROR_INPUT,
            "these results lack %s. Run the job once under 'clocktick record --simulate -o sim.ctk' and once "
            "under 'clocktick record -e cpu-clock -o time.ctk', and give roofline the results of both.",
            lack);
    else
        ct_fail(error, CT_ERROR_INPUT, "this result lacks %s. Record it all with: clocktick roofline -- %s",
                lack, *run->command ? run->command : "./program");
    return NULL;
}

const CtRun *ct_roofline_check(CtResults *results, GError **error)
{
    return check_sources(results, &(CtRooflineSources){0}, error);
}

static bool choose_ceilings(CtRoofline *roofline, CtResults *results, CtRooflineSources *sources,
                            const CtCeilings *given, GError **error)
{
    const CtRun *run = check_sources(results, sources, error);
    if (!run)
        return false;
    GPtrArray *notes = roofline->table->notes;
    CtSimulatedMachine machine = {run, ct_simulated_machine(results).event};
    roofline->ceilings = given ? *given : ct_run_ceilings(run, notes);
    roofline->reservation = ct_machine_qualify(&machine, &roofline->ceilings, notes);
    if (roofline->ceilings.threads == 0)
        return ct_fail(error, CT_ERROR_INPUT, "%s", (char *)notes->pdata[notes->len - 1]);
    if (sources->has_other_cpus)
        ct_notes_add(notes, "The runs were made on different CPUs, and the ceilings are only those of %s.",
                     run->host);
    return true;
}

/* A memory controller does not know which code caused its traffic, so its counts fit only the whole run. */
static bool use_counted_traffic(const CtQuery *query, CtResults *results, const CtRooflineSources *sources,
                                GPtrArray *notes, CtCountedTraffic *used, GError **error)
{
    bool is_whole =
        !(query->where && *query->where) && !(query->under && *query->under) && !query->from && !query->to;
    CtCountedTraffic none = {NAN, NAN};
    CtCountedTraffic counted = is_whole ? ct_counted_traffic(results, sources) : none;
    *used = g_str_equal(query->by, "total") ? counted : none;
    if (isnan(used->all) && !sources->simulated_runs)
        return ct_fail(
            error, CT_ERROR_INPUT,
            "the memory controllers' counts belong to the whole run, so they take no other --by than "
            "total, and no filter. 'clocktick record --simulate --multi-run' gives each loop's traffic.");
    if (!isnan(counted.all))
        ct_notes_add(notes, "The memory controllers counted %s bytes, of this and every other program%s.",
                     ct_format_number(counted.all, CT_NUMBERS_SI).text,
                     isnan(used->all) ? ". They cannot tell which code caused them, so only --by total takes "
                                        "them in place of the simulated bytes"
                                      : "");
    return true;
}

CtRoofline *ct_roofline_new(const CtQuery *query, CtResults *results, const CtCeilings *ceilings,
                            GError **error)
{
    g_autoptr(CtRoofline) roofline = g_new(CtRoofline, 1);
    *roofline = (CtRoofline){ct_table_new(), .points = g_array_new(false, false, sizeof(CtRooflinePoint)),
                             .threads = 1};
    CtRooflineSources sources;
    if (!choose_ceilings(roofline, results, &sources, ceilings, error))
        return NULL;
    g_autoptr(CtArithmetic) arithmetic = ct_arithmetic_new();
    CtQuery asked = *query;
    asked.by = query->by ?: sources.simulated_runs ? "loop" : "total";
    asked.sort = NULL;
    asked.unsorted = true;
    asked.pairs_jobs = true;
    asked.observer = ct_arithmetic_observer(arithmetic);
    CtCountedTraffic counted;
    if (!use_counted_traffic(&asked, results, &sources, roofline->table->notes, &counted, error))
        return NULL;
    g_autoptr(CtTable) measured = ct_query_run(&asked, results, error);
    if (!measured)
        return NULL;
    if (!ct_roofline_add_rows(roofline, &(CtRooflineInputs){measured, arithmetic, counted}, query->sort,
                              error))
        return NULL;
    ct_note_above_ceilings(roofline->points, roofline->table->notes);
    roofline->table->verdict =
        ct_roofline_verdict(roofline->reservation, roofline->points, &roofline->ceilings);
    return g_steal_pointer(&roofline);
}

void ct_roofline_free(CtRoofline *roofline)
{
    ct_table_free(roofline->table);
    g_array_unref(roofline->points);
    g_free(roofline);
}
