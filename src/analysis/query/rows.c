#include "analysis/query/rows.h"

/* Rows are made after their parents, so going backwards every child is whole before it is added. A function's
 * entries do not include those of what it calls. */
void ct_rows_sum_children(CtTable *table)
{
    for (guint r = table->rows->len; r-- > 0;) {
        CtRow *row = table->rows->pdata[r];
        for (guint i = 0; i < table->columns->len; i++) {
            CtCell *cell = &row->cells[i];
            cell->value += cell->self;
            cell->samples += cell->self_samples;
            row->samples += cell->samples;
            bool is_own = table->shape == CT_TABLE_TREE && ct_table_column(table, i)->kind == CT_EVENT_EDGES;
            if (row->parent && !is_own) {
                row->parent->cells[i].value += cell->value;
                row->parent->cells[i].samples += cell->samples;
                row->parent->cells[i].doubtful += cell->doubtful;
            }
        }
    }
}

/* Its values were summed with the time they held for, which stands where samples would. */
void ct_rows_average_level(CtTable *table, guint index)
{
    CtColumn *column = ct_table_column(table, index);
    column->total = column->whole = column->total / column->samples;
    column->samples = 0;
    for (guint r = 0; r < table->rows->len; r++) {
        CtCell *cell = &((CtRow *)table->rows->pdata[r])->cells[index];
        double mean = cell->value / cell->samples;
        *cell = (CtCell){.value = mean, .self = mean};
    }
}

/* A block that was counted and then taken back, as after a fault, leaves rows of nothing. So do counts that
 * were spread from their rows to the buckets of a timeline. */
void ct_rows_drop_empty(CtTable *table)
{
    for (guint r = table->rows->len; r-- > 0;) {
        const CtRow *row = table->rows->pdata[r];
        bool empty = row->function != 0;
        for (guint i = 0; i < table->columns->len; i++)
            empty &= row->cells[i].value == 0 && row->cells[i].samples == 0;
        if (empty)
            g_ptr_array_remove_index_fast(table->rows, r);
    }
}
