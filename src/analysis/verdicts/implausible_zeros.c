#include "analysis/verdicts/implausible_zeros.h"

#include <math.h>

#include "base/notes.h"
#include "base/text.h"
#include "events/analyses/checks.h"

enum {
    LISTED_EVENTS = 6,
};

/* Until some event has counted this much, in this many samples, the run may be too short to have caused
 * another. */
static const double long_run = 1e6;
static const double enough_samples = 100;

static bool is_long(const CtTable *table)
{
    for (guint i = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        bool is_sparse = column->method == CT_METHOD_SAMPLED && column->samples < enough_samples;
        if (!is_sparse && (column->total >= long_run || column->whole >= long_run))
            return true;
    }
    return false;
}

static void find_count(const CtMeasurement *measurements, size_t count, void *data)
{
    bool *has_count = data;
    for (size_t i = 0; i < count; i++)
        *has_count |= measurements[i].value != 0;
}

/* Whatever the query selects. An event with a sample-after value may have stayed below that. */
static bool never_counted(const char *name, CtResults *results)
{
    bool has_count = false;
    for (guint index = 0; !has_count && index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, NULL);
        for (CtId id = 1; result && !has_count && id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            if (!g_str_equal(event->name, name))
                continue;
            has_count = event->period > 1;
            ct_result_scan(result, id, 0, G_MAXUINT64, find_count, &has_count);
        }
    }
    return !has_count;
}

static void make_missing(CtTable *table, guint index)
{
    ct_table_column(table, index)->total = NAN;
    for (guint r = 0; r < table->rows->len; r++) {
        CtCell *cell = &((CtRow *)table->rows->pdata[r])->cells[index];
        cell->value = cell->self = NAN;
    }
}

void ct_drop_implausible_zeros(const CtFitting *fitting, CtResults *results, CtTable *table)
{
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    for (guint i = 0; i < fitting->events->len && is_long(table); i++) {
        char *name = fitting->events->pdata[i];
        int index = ct_table_find_column(table, name);
        if (ct_table_column(table, index)->total == 0 &&
            ct_check_of_event(g_hash_table_lookup(fitting->spellings, name)).is_common &&
            never_counted(name, results)) {
            make_missing(table, index);
            g_ptr_array_add(dropped, name);
        }
    }
    g_autofree char *names = ct_text_list(dropped, LISTED_EVENTS);
    if (*names)
        ct_notes_add(table->notes,
                     "%s counted nothing, which hardly any program achieves, so the analysis goes without. A "
                     "hypervisor may be filtering events: 'clocktick doctor --verify' on that machine tells.",
                     names);
}
