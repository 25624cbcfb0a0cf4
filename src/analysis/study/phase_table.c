#include "analysis/study/phase_table.h"

#include <math.h>

#include "analysis/phases/find.h"
#include "analysis/phases/phases.h"
#include "analysis/query/run.h"
#include "base/notes.h"

enum {
    PHASE,
    LABEL,
    OCCURRENCES,
    SECONDS,
    HEADING_COUNT,
};

static CtTable *copy_frame(const CtTable *from, bool is_usual)
{
    static const char *const headings[HEADING_COUNT] = {"phase", "label", "occurrences", "seconds"};
    CtTable *table = ct_table_new();
    for (int i = 0; i < HEADING_COUNT; i++)
        ct_table_add_heading(table, &(CtLabelHeading){headings[i], .leads = true});
    for (guint i = 0; i < from->columns->len; i++) {
        CtColumn column = *ct_table_column(from, i);
        /* Beside the seconds, the timer and further shares would only push the line off the screen. */
        column.not_in_text |=
            is_usual && i > 0 && (column.is_background || g_str_equal(column.name, "cpu-clock"));
        column.share_not_in_text = is_usual && i > 0;
        ct_table_add_column(table, &column);
    }
    ct_notes_extend(table->title, from->title);
    ct_notes_extend(table->notes, from->notes);
    ct_notes_extend(table->partial, from->partial);
    return table;
}

static void add_row(const CtRow *from, const CtPhases *phases, CtTable *table)
{
    CtRow *row = ct_table_add_row(table);
    for (guint i = 0; i < table->columns->len; i++)
        row->cells[i] = from->cells[i];
    guint number = from->labels[0].integer;
    if (!number)
        return;
    const CtPhase *phase = &phases->phases[number - 1];
    row->labels[PHASE] = ct_label_integer(number);
    row->labels[LABEL] = ct_table_text(table, phase->label);
    if (number != phases->spin) {
        row->labels[OCCURRENCES] = ct_label_integer(llround(phase->occurrences));
        if (!from->is_untimed)
            row->labels[SECONDS] = (CtLabel){CT_LABEL_REAL, .real = isnan(from->seconds) ? 0 : from->seconds};
    }
}

CtTable *ct_phase_table(const CtQuery *query, CtResults *results, GError **error)
{
    CtQuery by_phase = *query;
    by_phase.by = "phase";
    by_phase.sort = NULL;
    by_phase.mix = by_phase.phase_table = true;
    g_autoptr(CtTable) measured = ct_query_run(&by_phase, results, error);
    const CtPhases *phases = measured ? ct_phases_of(results, query->phases, error) : NULL;
    if (!phases)
        return NULL;
    g_autoptr(CtTable) table = copy_frame(measured, !query->columns || !*query->columns);
    for (guint r = 0; r < measured->rows->len; r++)
        add_row(measured->rows->pdata[r], phases, table);
    return ct_table_sort(table, query->sort ? query->sort : "phase", error) ? g_steal_pointer(&table) : NULL;
}
