#include "analysis/columns/columns.h"

#include <string.h>

#include "analysis/code/exact_columns.h"
#include "analysis/runs/repeats.h"
#include "base/error.h"
#include "base/notes.h"
#include "events/catalogue/category.h"
#include "result/simulated.h"

/* What was not sampled has no rate. */
static CtColumnSampling join_sampling(const CtColumn *one, const CtColumn *other)
{
    CtColumnSampling a = one->sampling ? *one->sampling : (CtColumnSampling){0};
    CtColumnSampling b = other->sampling ? *other->sampling : (CtColumnSampling){0};
    return (CtColumnSampling){
        .period = a.period == b.period ? a.period : 0,
        .frequency = a.frequency == b.frequency ? a.frequency : 0,
        .skid = MAX(a.skid, b.skid),
        .skid_corrected = a.skid_corrected || b.skid_corrected,
        .under_translator = a.under_translator || b.under_translator,
    };
}

static void join(CtTable *table, guint index, const CtColumn *other)
{
    CtColumn *column = ct_table_column(table, index);
    if (ct_method_is_count(column->method) && ct_method_is_count(other->method)) {
        column->method = MAX(column->method, other->method);
    } else if (column->method != other->method) {
        ct_notes_add(table->notes,
                     "%s was not obtained in the same way everywhere, so it is marked as the "
                     "less certain kind. Report on each result alone to see how.",
                     column->name);
        column->method = MAX(column->method, other->method);
    }
    column->coverage = MIN(column->coverage, other->coverage) > 0 ? MIN(column->coverage, other->coverage)
                                                                  : MAX(column->coverage, other->coverage);
    if (column->geometry && other->geometry && !g_str_equal(column->geometry, other->geometry))
        ct_notes_add(table->notes, "The results simulate different caches: %s and %s.", column->geometry,
                     other->geometry);
    if (other->kind == CT_EVENT_BLOCKS)
        column->kind = CT_EVENT_BLOCKS;
    if (column->sampling || other->sampling) {
        CtColumnSampling sampling = join_sampling(column, other);
        column->sampling = &sampling;
        ct_table_set_column(table, index, column);
    }
}

static void add_column(CtTable *table, const CtColumn *column)
{
    int index = ct_table_find_column(table, column->name);
    if (index >= 0)
        join(table, index, column);
    else
        ct_table_add_column(table, column);
}

static bool mentions(const char *const *texts, const char *name)
{
    for (; texts && *texts; texts++)
        for (const char *at = *texts; (at = strcasestr(at, name)); at++)
            if (!g_ascii_isalnum(at[strlen(name)]) && at[strlen(name)] != '-')
                return true;
    return false;
}

static bool wants_mix(const CtQuery *query)
{
    bool wanted = query->mix || (query->by && g_str_equal(query->by, "result"));
    for (int i = CT_EXACT_MIX; i < CT_EXACT_ENTRIES; i++)
        wanted |= mentions(query->columns, ct_exact_columns[i].name) ||
                  mentions(query->metrics, ct_exact_columns[i].name);
    return wanted;
}

static void add_exact_columns(const CtQuery *query, CtTable *table, const CtEvent *blocks)
{
    for (int i = 0; i < (wants_mix(query) ? CT_EXACT_ENTRIES : CT_EXACT_MIX); i++) {
        const CtExactColumn *exact = &ct_exact_columns[i];
        add_column(table, &(CtColumn){exact->name, exact->unit, CT_METHOD_EXACT, blocks->coverage,
                                      .kind = CT_EVENT_BLOCKS, .not_in_text = !exact->is_in_text});
    }
    for (int i = CT_EXACT_ENTRIES; query->counts_loops && i <= CT_EXACT_ITERATIONS; i++) {
        const CtExactColumn *exact = &ct_exact_columns[i];
        add_column(table, &(CtColumn){exact->name, exact->unit, CT_METHOD_EXACT, blocks->coverage,
                                      .kind = CT_EVENT_BLOCKS, .not_in_text = !exact->is_in_text,
                                      .share_not_in_text = true});
    }
}

/* A timeline or the phases of the whole run. */
static bool is_overview(const CtQuery *query)
{
    if ((query->where && *query->where) || ct_query_has_under(query))
        return false;
    return query->phase_table || (query->buckets && !query->by);
}

static bool asks_for(const CtQuery *query, const char *name)
{
    bool has_categories = query->categories && *query->categories;
    bool wants_all = query->columns && g_strv_contains(query->columns, "all");
    return has_categories || wants_all || mentions(query->columns, name) || mentions(query->metrics, name);
}

/* An exact run knows who calls each function. With paths it also knows under which calls its counts fell, but
 * never its time. */
static bool lacks_callers(const CtQuery *query, const CtResult *result, const CtEvent *event)
{
    CtId run = event->run - ct_run_is_timing(result, event->run);
    if (event->kind == CT_EVENT_EDGES || !ct_result_event_of_kind(result, run, CT_EVENT_EDGES))
        return false;
    if (ct_result_event_of_kind(result, run, CT_EVENT_PATHS))
        return (query->tree || query->callers || ct_query_has_under(query)) &&
               !ct_method_is_of_translator(event->method);
    return query->callers && !query->tree;
}

static bool is_wanted(const CtQuery *query, const CtResult *result, const CtEvent *event)
{
    if (event->kind == CT_EVENT_REGION_ENTRIES)
        return query->counts_regions;
    if ((event->kind != CT_EVENT_AMOUNTS && event->kind != CT_EVENT_EDGES) ||
        lacks_callers(query, result, event))
        return false;
    if (event->kind == CT_EVENT_EDGES && (query->counts_loops || query->counts_regions))
        return false;
    /* These amend the columns that the blocks give. */
    if (event->kind == CT_EVENT_AMOUNTS && event->method == CT_METHOD_EXACT && ct_exact_meaning(event->name))
        return false;
    if (query->by_data)
        return event->method == CT_METHOD_SIMULATED;
    /* The memory controllers' counts, which are on another clock than the rest. */
    if (ct_method_is_count(event->method) && !event->is_background && ct_run_is_timing(result, event->run))
        return g_strcmp0(query->by, "socket") == 0;
    if (query->no_samples && event->method == CT_METHOD_SAMPLED)
        return false;
    return !event->is_background || is_overview(query) || asks_for(query, event->name);
}

/* Text has room for the misses at each level, and a view of data for the traffic too. */
static void describe_simulated(const CtQuery *query, const CtEvent *event, CtColumn *column)
{
    column->geometry = event->encoding;
    column->not_in_text = g_str_equal(event->name, CT_L1_CONFLICTS_NAME) ||
                          g_str_equal(event->name, CT_L2_CONFLICTS_NAME) ||
                          (g_str_equal(event->unit, "bytes") && !query->by_data);
}

/* In the order of the columns. */
typedef enum {
    LEADING,
    ORDINARY,
    BACKGROUND,
} Place;

static Place place_of(const CtEvent *event)
{
    if (event->is_background)
        return BACKGROUND;
    return g_str_equal(event->name, CT_WALL_CLOCK) ? LEADING : ORDINARY;
}

static void add_event_columns(const CtQuery *query, const CtResult *result, Place place, CtTable *table)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        CtColumnSampling sampling = {
            .period = event->period,
            .frequency = event->frequency,
            .skid = event->skid,
            .skid_corrected = !query->raw_skid,
            .under_translator = ct_event_is_under_translator(result, event),
        };
        CtColumn column = {
            .name = event->name,
            .unit = event->unit,
            .method = event->method,
            .coverage = event->coverage,
            .kind = event->kind,
            .is_level = event->is_level,
            .is_background = event->is_background,
            .not_in_text = event->kind == CT_EVENT_EDGES && !query->callers,
            .share_not_in_text = event->kind == CT_EVENT_REGION_ENTRIES,
            .sampling = event->method == CT_METHOD_SAMPLED ? &sampling : NULL,
        };
        if (event->method == CT_METHOD_SIMULATED)
            describe_simulated(query, event, &column);
        bool is_replaced = sampling.under_translator && ct_event_is_left_out(result, event);
        if (place_of(event) == place && is_wanted(query, result, event) && !is_replaced)
            add_column(table, &column);
    }
}

bool ct_columns_from_events(const CtQuery *query, CtResults *results, CtTable *table, GError **error)
{
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        table->exact_results += ct_result_is_exact(result);
        /* Exact counts lead, whatever order the recorder added its events in. */
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            if (event->kind == CT_EVENT_BLOCKS && !query->by_data && !lacks_callers(query, result, event))
                add_exact_columns(query, table, event);
        }
        for (Place place = LEADING; place <= BACKGROUND; place++)
            add_event_columns(query, result, place, table);
    }
    return true;
}

bool ct_column_is_measured(const CtColumn *column, const CtResult *result)
{
    for (CtId run = 0; run <= ct_result_count(result, CT_RUNS); run++)
        if (ct_column_is_measured_by(column, result, run))
            return true;
    return false;
}

bool ct_column_is_measured_by(const CtColumn *column, const CtResult *result, CtId run)
{
    for (CtId id = 0; (id = ct_result_next_event(result, run, id));) {
        const CtEvent *event = ct_result_event(result, id);
        if (event->coverage > 0 && !ct_event_is_left_out(result, event) &&
            g_ascii_strcasecmp(event->name, column->part_of ?: column->name) == 0)
            return true;
        if (event->kind == CT_EVENT_BLOCKS && column->kind == CT_EVENT_BLOCKS)
            return true;
    }
    return false;
}

/* A column's PMU, by how the first result encoded it; "" if it did not. The caller frees it. */
static char *pmu_of(const CtColumn *column, const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (g_str_equal(event->name, column->name))
            return event->is_background ? g_strdup("software")
                                        : g_strndup(event->encoding, strcspn(event->encoding, "/"));
    }
    return g_strdup("");
}

bool ct_columns_in_categories(const CtQuery *query, CtResults *results, const CtTable *table, GArray *chosen,
                              GError **error)
{
    if (!query->categories || !*query->categories)
        return true;
    g_autoptr(CtCategories) categories = ct_categories_load();
    g_autoptr(GArray) wanted = ct_categories_choose(categories, query->categories, error);
    const CtResult *result = wanted ? ct_results_get(results, 0, error) : NULL;
    if (!result)
        return false;
    bool found = false;
    for (guint index = 0; index < table->columns->len; index++) {
        const CtColumn *column = ct_table_column(table, index);
        g_autofree char *pmu = pmu_of(column, result);
        bool belongs = ct_categories_hold(categories, wanted, column->name, pmu);
        bool add = belongs;
        for (guint i = 0; i < chosen->len; i++)
            add &= g_array_index(chosen, guint, i) != index;
        if (add)
            g_array_append_val(chosen, index);
        found |= belongs;
    }
    return found ||
           ct_fail(error, CT_ERROR_USAGE,
                   "no event of the category %s was measured. 'clocktick events --category \"%s\"' lists "
                   "those that can be recorded.",
                   *query->categories, *query->categories);
}
