#include "analysis/parallel/parallel_analysis.h"

#include <math.h>

#include "analysis/columns/metrics.h"
#include "analysis/parallel/parallel_verdict.h"
#include "analysis/parallel/region_table.h"
#include "analysis/parallel/site_table.h"
#include "base/notes.h"
#include "events/analyses/analysis.h"

typedef enum {
    PARALLEL_EFFICIENCY = CT_WAIT_EVENT_COUNT,
    LOAD_BALANCE,
    COMMUNICATION_EFFICIENCY,
    START_UP,
    SHUTDOWN,
    COLUMN_COUNT,
} Column;

const CtParallelColumn ct_parallel_columns[COLUMN_COUNT + 1] = {
    [CT_OF_WAIT_CAUSED] = {CT_WAIT_CAUSED, "ns", "time that others waited for this code"},
    [CT_OF_WAIT] = {CT_WAIT, "ns",
                    "time in MPI or in the OpenMP runtime, whether spinning, yielding or asleep"},
    [CT_OF_USEFUL] = {CT_USEFUL, "ns", "time outside MPI and the OpenMP runtime"},
    [PARALLEL_EFFICIENCY] = {"parallel-efficiency", "%",
                             "the threads' mean useful time, over the elapsed time",
                             "100 * mean(useful) / elapsed"},
    [LOAD_BALANCE] = {"load-balance", "%", "the threads' mean useful time, over the busiest one's",
                      "100 * mean(useful) / max(useful)"},
    [COMMUNICATION_EFFICIENCY] = {"communication-efficiency", "%",
                                  "the busiest thread's useful time, over the elapsed time",
                                  "100 * max(useful) / elapsed"},
    [START_UP] = {"start-up", "ns", "the time up to the end of MPI_Init, or else to the first OpenMP region",
                  "max(end of MPI_Init) - start"},
    [SHUTDOWN] = {"shutdown", "ns", "the time from when the last rank reached MPI_Finalize",
                  "end - max(start of MPI_Finalize)"},
};

struct CtParallelAnalysis {
    const CtQuery *query;
    const CtSurvey *survey;
    CtParallelScope scope;
    bool is_analysis;
    const char *event_names[CT_WAIT_EVENT_COUNT]; /* the table's, to be compared by pointer */
    CtWaitTotals totals;
    CtEfficiencySums *efficiency; /* by row, and with NULL for all */
    CtSiteSums *sites;
    CtOpenmpSums *regions;
    CtCauseSums *cause;
};

const CtParallelColumn *ct_parallel_column(const char *name)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (g_ascii_strcasecmp(ct_parallel_columns[i].name, name) == 0)
            return &ct_parallel_columns[i];
    return NULL;
}

static bool mentions(const char *const *texts, const char *name)
{
    g_autofree char *pattern = texts && *texts ? g_strdup_printf("(?<![\\w:.-])%s(?![\\w:.-])", name) : NULL;
    for (; texts && *texts; texts++)
        if (g_regex_match_simple(pattern, *texts, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return true;
    return false;
}

/* Whether it uses any of the columns from `first` on. A metric or an event of the same name is not one. */
static bool names_column(const CtQuery *query, const CtResult *result, size_t first)
{
    for (size_t i = first; i < COLUMN_COUNT; i++) {
        const char *name = ct_parallel_columns[i].name;
        bool is_named = mentions(query->columns, name) || mentions(query->metrics, name) ||
                        mentions((const char *[]){query->sort, NULL}, name);
        if (is_named && !ct_query_defines_metric(query, name) && !ct_result_find_event(result, 1, name))
            return true;
    }
    return false;
}

bool ct_parallel_analysis_prepare(const CtQuery *query, CtResults *results, GError **error)
{
    const CtResult *first = ct_results_get(results, 0, error);
    bool is_wanted = first && (ct_analysis_is_parallel(query->analysis) || names_column(query, first, 0));
    return first && (!is_wanted || ct_wait_events_derive(results, error));
}

static bool chooses_columns(const CtQuery *query)
{
    return (query->columns && *query->columns) || (query->categories && *query->categories);
}

/* The wait events come first. Other events know the runtimes' insides and the threads that take no part, so
 * by code they would have rows of their own. */
static void arrange_events(const CtParallelAnalysis *parallel, CtTable *table)
{
    const CtQuery *query = parallel->query;
    bool keeps_others = !parallel->scope.rows_are_of_code || chooses_columns(query) ||
                        (query->metrics && *query->metrics) ||
                        (query->sort && !ct_parallel_column(query->sort));
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(guint));
    for (CtWaitEvent event = 0; event < CT_WAIT_EVENT_COUNT; event++) {
        guint index = ct_table_find_column(table, ct_wait_event_names[event]);
        g_array_append_val(order, index);
    }
    for (guint i = 0; keeps_others && i < table->columns->len; i++) {
        CtColumn *column = ct_table_column(table, i);
        if (g_strv_contains((const char *[]){CT_WAIT_CAUSED, CT_WAIT, CT_USEFUL, NULL}, column->name))
            continue;
        column->not_in_text |= !column->is_background;
        g_array_append_val(order, i);
    }
    ct_table_select_columns(table, order);
}

static void add_derived_columns(const CtParallelAnalysis *parallel, CtTable *table)
{
    bool is_total = table->headings->len == 1 && g_str_equal(ct_table_heading(table, 0)->name, "total");
    for (size_t i = PARALLEL_EFFICIENCY; i < (is_total ? COLUMN_COUNT : START_UP); i++) {
        const CtParallelColumn *about = &ct_parallel_columns[i];
        CtColumn column = {about->name, about->unit, CT_METHOD_DERIVED, .coverage = 1,
                           .metric = &(CtColumnMetric){about->formula, about->meaning}};
        column.not_in_text = !is_total && !parallel->query->buckets && i != PARALLEL_EFFICIENCY;
        ct_table_add_column(table, &column);
    }
}

static bool has_threads(const CtSurvey *survey)
{
    for (guint i = 0; i < survey->processes->len; i++)
        if (((const CtParallelProcess *)survey->processes->pdata[i])->threads > 1)
            return true;
    return false;
}

CtParallelAnalysis *ct_parallel_analysis_new(const CtQuery *query, CtResults *results, CtParallelScope scope,
                                             CtTable *table)
{
    const CtSurvey *survey = ct_wait_events_survey(results);
    bool is_analysis = ct_analysis_is_parallel(query->analysis);
    if (!survey || ct_table_find_column(table, CT_WAIT) < 0 ||
        !(is_analysis || names_column(query, ct_results_get(results, 0, NULL), PARALLEL_EFFICIENCY)))
        return NULL;
    if (scope.selection_is_whole && ct_query_has_under(query) && has_threads(survey)) {
        scope.selection_is_whole = scope.rows_are_whole = false;
        ct_notes_add(table->notes, "OpenMP's threads wait between regions, under no function, so "
                                   "--under gives no efficiencies. Choose a part of the run with --time.");
    }
    CtParallelAnalysis *parallel = g_new(CtParallelAnalysis, 1);
    *parallel = (CtParallelAnalysis){
        query,
        survey,
        scope,
        is_analysis,
        .efficiency = ct_efficiency_sums_new(survey),
        .sites = ct_site_sums_new(),
        .regions = ct_openmp_sums_new(survey),
        .cause = ct_cause_sums_new(survey),
    };
    if (is_analysis)
        arrange_events(parallel, table);
    for (CtWaitEvent event = 0; event < CT_WAIT_EVENT_COUNT; event++)
        parallel->event_names[event] = ct_table_text(table, ct_wait_event_names[event]).text;
    if (scope.rows_are_whole)
        add_derived_columns(parallel, table);
    return parallel;
}

void ct_parallel_analysis_free(CtParallelAnalysis *parallel)
{
    ct_efficiency_sums_free(parallel->efficiency);
    ct_site_sums_free(parallel->sites);
    ct_openmp_sums_free(parallel->regions);
    ct_cause_sums_free(parallel->cause);
    g_free(parallel);
}

void ct_parallel_analysis_add(CtParallelAnalysis *parallel, CtWaitPoint point, guint result_index,
                              const CtRow *row, const CtColumn *column)
{
    for (point.event = 0; point.event < CT_WAIT_EVENT_COUNT; point.event++)
        if (column->name == parallel->event_names[point.event])
            break;
    point.process = ct_survey_process(parallel->survey, result_index, point.key->thread);
    if (point.event == CT_WAIT_EVENT_COUNT || !point.process || !parallel->scope.selection_is_whole)
        return;
    point.site = ct_classifier_site(parallel->survey->classifier, point.position->function);
    ct_efficiency_sums_add(parallel->efficiency, NULL, &point);
    if (parallel->scope.rows_are_whole)
        ct_efficiency_sums_add(parallel->efficiency, row, &point);
    if (!parallel->is_analysis)
        return;
    ct_wait_totals_add(&parallel->totals, &point);
    ct_site_sums_add(parallel->sites, &point);
    ct_openmp_sums_add(parallel->regions, &point);
    ct_cause_sums_add(parallel->cause, &point);
}

/* `row` is NULL for the columns' totals. */
static void fill_derived(const CtParallelAnalysis *parallel, CtTable *table, CtRow *row)
{
    CtEfficiency efficiency = ct_efficiency_of(parallel->efficiency, row);
    double values[COLUMN_COUNT] = {
        [PARALLEL_EFFICIENCY] = efficiency.parallel,
        [LOAD_BALANCE] = efficiency.load_balance,
        [COMMUNICATION_EFFICIENCY] = efficiency.communication,
    };
    ct_survey_ends(parallel->survey, &values[START_UP], &values[SHUTDOWN]);
    for (size_t i = PARALLEL_EFFICIENCY; i < COLUMN_COUNT; i++) {
        int index = ct_table_find_column(table, ct_parallel_columns[i].name);
        if (index >= 0 && row)
            row->cells[index].value = row->cells[index].self = values[i];
        else if (index >= 0)
            ct_table_column(table, index)->total = values[i];
    }
}

/* Such as that of a library's own thread. */
static void drop_rows_of_others(CtTable *table)
{
    for (guint r = table->rows->len; r-- > 0;) {
        const CtCell *cells = ((const CtRow *)table->rows->pdata[r])->cells;
        if (!(cells[CT_OF_WAIT].value > 0) && !(cells[CT_OF_USEFUL].value > 0) && table->rows->len > 1)
            g_ptr_array_remove_index_fast(table->rows, r);
    }
}

static void add_section(CtTable *table, CtTable *section, const char *name, const char *title)
{
    section->name = name;
    ct_notes_add(section->title, "%s", title);
    g_ptr_array_add(table->sections, section);
}

static void add_findings(const CtParallelAnalysis *parallel, CtTable *table)
{
    const CtQuery *query = parallel->query;
    const CtColumn *wait = ct_table_column(table, CT_OF_WAIT), *useful = ct_table_column(table, CT_OF_USEFUL);
    g_autoptr(CtTable) sites = ct_site_table_new(parallel->sites, wait);
    g_autoptr(CtTable) regions =
        ct_openmp_table_new(parallel->regions, ct_table_column(table, CT_OF_WAIT_CAUSED), useful);
    g_auto(CtCause) cause = ct_cause_find(parallel->cause);
    table->verdict = ct_parallel_verdict_new(
        &(CtParallelFindings){parallel->survey, &parallel->totals, wait->samples + useful->samples,
                              ct_efficiency_of(parallel->efficiency, NULL), &cause, sites, regions});
    if (query->by || query->tree || query->buckets)
        return;
    add_section(table, g_steal_pointer(&sites), "waits", "Where they wait:");
    add_section(table, g_steal_pointer(&regions), "openmp-regions",
                "The OpenMP regions, with the useful time of one thread, and by how many percent its max "
                "exceeds its mean:");
}

/* Only the column that rows are sorted by has room in text for its shares. */
static const char *choose_lead(const CtParallelAnalysis *parallel, CtTable *table)
{
    bool has_causes = !isnan(ct_table_column(table, CT_OF_WAIT_CAUSED)->total);
    CtWaitEvent lead = ct_table_find_column(table, ct_parallel_columns[START_UP].name) >= 0 ? CT_OF_USEFUL
                       : parallel->query->callers || !has_causes                            ? CT_OF_WAIT
                                                                 : CT_OF_WAIT_CAUSED;
    const char *sort = parallel->query->sort ?: ct_wait_event_names[lead];
    for (CtWaitEvent event = 0; event < CT_WAIT_EVENT_COUNT && !chooses_columns(parallel->query); event++)
        ct_table_column(table, event)->share_not_in_text =
            table->shape == CT_TABLE_FLAT && !g_str_equal(sort, ct_wait_event_names[event]);
    return ct_wait_event_names[lead];
}

const char *ct_parallel_analysis_conclude(CtParallelAnalysis *parallel, CtTable *table)
{
    if (parallel->is_analysis && !parallel->scope.rows_are_of_code && !parallel->query->buckets &&
        !chooses_columns(parallel->query))
        drop_rows_of_others(table);
    for (guint r = 0; parallel->scope.rows_are_whole && r < table->rows->len; r++)
        fill_derived(parallel, table, table->rows->pdata[r]);
    if (parallel->scope.rows_are_whole)
        fill_derived(parallel, table, NULL);
    if (!parallel->is_analysis)
        return NULL;
    if (parallel->scope.selection_is_whole)
        add_findings(parallel, table);
    return choose_lead(parallel, table);
}
