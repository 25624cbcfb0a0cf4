#include "analysis/diff/side.h"

#include <math.h>

#include "analysis/query/run.h"

typedef struct {
    const char *path;
    CtTable *table;
    GHashTable *rows; /* by identity */
    CtCell *absent;   /* the cells of a row that it lacks */
} Run;

struct CtDiffSide {
    guint count;
    Run runs[];
};

char *ct_diff_row_identity(const CtTable *table, const CtRow *row)
{
    GString *identity = g_string_new(NULL);
    for (guint i = 0; i < table->headings->len; i++) {
        g_autofree char *text = ct_label_to_string(&row->labels[i]);
        g_string_append_printf(identity, "%zu:%s", strlen(text), text);
    }
    return g_string_free(identity, false);
}

static Run run_of(const char *path, CtTable *table)
{
    Run run = {path, table, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
               g_new0(CtCell, table->columns->len)};
    for (guint i = 0; i < table->rows->len; i++)
        g_hash_table_insert(run.rows, ct_diff_row_identity(table, table->rows->pdata[i]),
                            table->rows->pdata[i]);
    for (guint i = 0; i < table->columns->len; i++)
        if (!ct_column_has_shares(ct_table_column(table, i)) || isnan(ct_table_column(table, i)->total))
            run.absent[i].value = NAN;
    return run;
}

CtDiffSide *ct_diff_side_new(const CtQuery *query, const GPtrArray *runs, GError **error)
{
    g_autoptr(CtDiffSide) side = g_malloc0(sizeof(CtDiffSide) + runs->len * sizeof(Run));
    for (guint i = 0; i < runs->len; i++) {
        const CtResult *result = ct_results_get(runs->pdata[i], 0, error);
        if (!result)
            return NULL;
        CtTable *table = ct_query_run(query, runs->pdata[i], error);
        if (!table) {
            g_prefix_error(error, "%s: ", ct_result_path(result));
            return NULL;
        }
        side->runs[side->count++] = run_of(ct_result_path(result), table);
    }
    return g_steal_pointer(&side);
}

void ct_diff_side_free(CtDiffSide *side)
{
    for (Run *run = side->runs; run < side->runs + side->count; run++) {
        ct_table_free(run->table);
        g_hash_table_unref(run->rows);
        g_free(run->absent);
    }
    g_free(side);
}

guint ct_diff_side_count(const CtDiffSide *side)
{
    return side->count;
}

const CtTable *ct_diff_side_table(const CtDiffSide *side, guint run)
{
    return side->runs[run].table;
}

const char *ct_diff_side_path(const CtDiffSide *side, guint run)
{
    return side->runs[run].path;
}

CtObservation ct_diff_side_observe(const CtDiffSide *side, guint run, const char *column,
                                   const char *identity)
{
    const Run *observed = &side->runs[run];
    const CtRow *row = identity ? g_hash_table_lookup(observed->rows, identity) : NULL;
    return (CtObservation){observed->table, ct_table_find_column(observed->table, column),
                           row        ? row->cells
                           : identity ? observed->absent
                                      : NULL};
}

CtSpread ct_diff_side_spread(const CtDiffSide *side, const char *column, const char *identity)
{
    g_autofree double *values = g_new(double, side->count);
    double variance = 0;
    for (guint run = 0; run < side->count; run++) {
        CtObservation seen = ct_diff_side_observe(side, run, column, identity);
        values[run] = ct_observation_value(seen);
        variance += fmax(ct_observation_variance(seen), 0) / side->count / side->count;
    }
    CtSpread spread = ct_spread_of(values, side->count);
    spread.sampling_variance = variance;
    CtObservation first = ct_diff_side_observe(side, 0, column, identity);
    const CtColumn *own = ct_table_column(first.table, first.column);
    if (side->count == 1 && own->runs > 1) {
        spread.runs = own->runs;
        spread.deviation = first.cells ? first.cells[first.column].deviation : own->deviation;
    }
    return spread;
}
