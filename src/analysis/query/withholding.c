#include "analysis/query/withholding.h"

#include <math.h>

#include "analysis/tally/own_time.h"
#include "analysis/tally/tally.h"

/* Returns whether it withheld any. */
static bool withhold_in(CtTable *table, guint index, bool rows_are_of_code, bool total_is_of_code)
{
    CtColumn *column = ct_table_column(table, index);
    if (!column->sampling || !column->sampling->under_translator)
        return false;
    bool has_withheld = false;
    double doubtful = 0;
    for (guint r = 0; r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        CtCell *cell = &row->cells[index];
        doubtful += row->parent ? 0 : cell->doubtful;
        if (ct_own_time_is_withheld(cell->value, cell->doubtful, rows_are_of_code)) {
            cell->value = cell->self = NAN;
            has_withheld = true;
        }
    }
    column->sampling->is_total_withheld = ct_own_time_is_withheld(column->total, doubtful, total_is_of_code);
    if (column->sampling->is_total_withheld)
        column->total = NAN;
    return has_withheld || column->sampling->is_total_withheld;
}

void ct_withhold_times(CtResults *results, unsigned needs, bool total_is_of_code, CtTable *table)
{
    bool has_withheld = false;
    for (guint i = 0; i < table->columns->len; i++)
        has_withheld |= withhold_in(table, i, ct_needs(needs, CT_NEED_CODE), total_is_of_code);
    for (guint r = 0; r < table->rows->len; r++)
        has_withheld |= ((const CtRow *)table->rows->pdata[r])->is_untimed;
    const CtResult *result = has_withheld ? ct_results_get(results, 0, NULL) : NULL;
    if (result)
        ct_own_time_add_note(result, table->notes);
}
