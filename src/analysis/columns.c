#include "analysis/columns.h"

#include "analysis/exact_columns.h"
#include "base/notes.h"

static CtColumn column_of(const CtEvent *event, bool raw_skid)
{
    return (CtColumn){
        .name = event->name,
        .unit = event->unit,
        .method = event->method,
        .coverage = event->coverage,
        .period = event->period,
        .frequency = event->frequency,
        .skid = event->skid,
        .skid_corrected = !raw_skid,
    };
}

static void join(CtTable *table, CtColumn *column, const CtColumn *other)
{
    if (column->method != other->method) {
        ct_notes_add(table->notes,
                     "%s was not obtained in the same way everywhere, so it is marked as the "
                     "less certain kind. Report on each result alone to see how.",
                     column->name);
        column->method = MAX(column->method, other->method);
    }
    column->coverage = MIN(column->coverage, other->coverage) > 0 ? MIN(column->coverage, other->coverage)
                                                                  : MAX(column->coverage, other->coverage);
    column->period = column->period == other->period ? column->period : 0;
    column->frequency = column->frequency == other->frequency ? column->frequency : 0;
    column->skid = MAX(column->skid, other->skid);
}

static void add_column(CtTable *table, const CtColumn *column)
{
    int index = ct_table_find_column(table, column->name);
    if (index >= 0)
        join(table, ct_table_column(table, index), column);
    else
        ct_table_add_column(table, column);
}

static void add_exact_columns(CtTable *table, const CtEvent *blocks)
{
    for (int i = 0; i < CT_EXACT_COLUMN_COUNT; i++) {
        const CtExactColumn *exact = &ct_exact_columns[i];
        add_column(table, &(CtColumn){exact->name, exact->unit, CT_METHOD_EXACT, blocks->coverage,
                                      .not_in_text = exact->not_in_text});
    }
}

bool ct_columns_from_events(CtTable *table, CtResults *results, bool raw_skid, GError **error)
{
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        /* Exact counts lead, whatever order the recorder added its events in. */
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
            if (ct_event_counts_blocks(ct_result_event(result, id)))
                add_exact_columns(table, ct_result_event(result, id));
        for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
            CtColumn column = column_of(ct_result_event(result, id), raw_skid);
            add_column(table, &column);
        }
    }
    return true;
}

bool ct_column_is_measured(const CtColumn *column, const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (event->coverage > 0 && g_ascii_strcasecmp(event->name, column->name) == 0)
            return true;
        for (int i = 0; ct_event_counts_blocks(event) && i < CT_EXACT_COLUMN_COUNT; i++)
            if (g_str_equal(ct_exact_columns[i].name, column->name))
                return true;
    }
    return false;
}
