#include "analysis/query/ranks.h"

typedef struct {
    bool in_this_run;
    bool outside_job; /* some of it comes from a run that is no rank, so it has no mean over ranks */
    guint count;
} Column;

struct CtRanks {
    CtTable *table;
    Column *columns;
    GArray *before; /* double, by row and then column: the value after the last run that measured it */
};

CtRanks *ct_ranks_new(CtTable *table, const CtKeyList *keys)
{
    for (unsigned i = 0; i < keys->count; i++) {
        const CtKeyInfo *key = &ct_keys[keys->keys[i]];
        if ((key->subject == CT_KEY_OF_CONTEXT && !key->spans_ranks) || keys->keys[i] == CT_KEY_START)
            return NULL;
    }
    if (table->shape != CT_TABLE_FLAT)
        return NULL;
    CtRanks *ranks = g_new(CtRanks, 1);
    *ranks = (CtRanks){table, g_new0(Column, table->columns->len), g_array_new(false, true, sizeof(double))};
    return ranks;
}

void ct_ranks_free(CtRanks *ranks)
{
    g_array_unref(ranks->before);
    g_free(ranks->columns);
    g_free(ranks);
}

void ct_ranks_count_column(CtRanks *ranks, guint column)
{
    ranks->columns[column].in_this_run = true;
}

/* A row that is new had 0 on every earlier rank, which is what its cell starts with. */
static void take_growth(CtCell *cell, double *before, bool is_first, int32_t rank)
{
    double own = cell->self - *before;
    *before = cell->self;
    cell->min = is_first ? own : MIN(cell->min, own);
    if (own > cell->max) {
        cell->max = own;
        cell->max_rank = rank;
    }
}

void ct_ranks_end_run(CtRanks *ranks, const CtRun *run)
{
    int32_t rank = run->rank_count == 1 ? -1 : run->rank; /* a job's only task may have been repeated */
    const CtTable *table = ranks->table;
    guint width = table->columns->len;
    bool has_any = false;
    for (Column *column = ranks->columns; column < ranks->columns + width; column++) {
        column->outside_job |= column->in_this_run && rank < 0;
        column->in_this_run &= !column->outside_job;
        has_any |= column->in_this_run;
    }
    if (!has_any)
        return;
    double *before = (double *)g_array_set_size(ranks->before, table->rows->len * width)->data;
    for (guint r = 0; r < table->rows->len; r++, before += width) {
        CtCell *cells = ((CtRow *)table->rows->pdata[r])->cells;
        for (guint i = 0; i < width; i++)
            if (ranks->columns[i].in_this_run)
                take_growth(&cells[i], &before[i], ranks->columns[i].count == 0, rank);
    }
    for (Column *column = ranks->columns; column < ranks->columns + width; column++) {
        column->count += column->in_this_run;
        column->in_this_run = false;
    }
}

void ct_ranks_finish(const CtRanks *ranks)
{
    for (guint i = 0; i < ranks->table->columns->len; i++) {
        CtColumn *column = ct_table_column(ranks->table, i);
        if (!ranks->columns[i].outside_job && ranks->columns[i].count > 1 && ct_column_has_shares(column))
            column->ranks = ranks->columns[i].count;
    }
}
