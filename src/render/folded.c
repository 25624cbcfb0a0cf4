/* Folded stacks: a line for each call path, as "main;solve;exp 1200". */
#include <inttypes.h>

#include "analysis/query/run.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/text.h"
#include "render/export.h"

/* A recording without -g gives paths of one frame. */
static CtTable *query_paths(const CtExport *export, GError **error)
{
    CtQuery query = export->query;
    query.tree = true;
    CtTable *tree = ct_query_run(&query, export->results, NULL);
    if (tree)
        return tree;
    ct_notes_add(export->notes, "There are no call stacks, so each line holds one function. "
                                "'clocktick record -g' records them.");
    query.tree = false;
    return ct_query_run(&query, export->results, error);
}

static bool check_column(const CtExport *export, const CtTable *table, GError **error)
{
    const CtColumn *column = ct_table_column(table, 0);
    if (export->query.columns && export->query.columns[0] && table->columns->len > 1)
        return ct_fail(error, CT_ERROR_USAGE, "folded stacks hold one event. Give --columns one name.");
    if (!ct_column_has_shares(column) || isnan(column->total))
        return ct_fail(error, CT_ERROR_USAGE,
                       "%s does not add up over functions, so it has no stacks. Choose a sampled or exact "
                       "event with --columns.",
                       column->name);
    if (table->columns->len > 1)
        ct_notes_add(export->notes, "The numbers are %s. --columns chooses another event.", column->name);
    return true;
}

static void write_path(const CtRow *row, FILE *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; row; row = row->parent)
        g_ptr_array_add(names, g_strdelimit(ct_text_printable(row->labels[0].text), ";", ':'));
    for (guint i = names->len; i-- > 0;)
        fprintf(out, "%s%s", (const char *)names->pdata[i], i ? ";" : "");
}

bool ct_export_folded(const CtExport *export, FILE *out, GError **error)
{
    g_autoptr(CtTable) table = query_paths(export, error);
    if (!table || !check_column(export, table, error))
        return false;
    double carry = 0;
    for (guint i = 0; i < table->rows->len; i++) {
        const CtRow *row = table->rows->pdata[i];
        int64_t value = row->cells[0].self > 0 ? ct_round_carrying(row->cells[0].self, &carry) : 0;
        if (value > 0) {
            write_path(row, out);
            fprintf(out, " %" PRId64 "\n", value);
        }
    }
    ct_notes_extend(export->notes, table->notes);
    return true;
}
