#include "analysis/table.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/order.h"

typedef struct {
    const CtTable *table;
    int heading; /* or -1 */
} Order;

static int compare_labels(const CtLabel *a, const CtLabel *b)
{
    if (a->type != b->type)
        return CT_COMPARE(b->type, a->type);
    switch (a->type) {
    case CT_LABEL_TEXT:
        return strcmp(a->text, b->text);
    case CT_LABEL_REAL:
        return CT_COMPARE(a->real, b->real);
    case CT_LABEL_HEX:
        return CT_COMPARE((uint64_t)a->integer, (uint64_t)b->integer);
    case CT_LABEL_INTEGER:
    case CT_LABEL_FLAG:
        return CT_COMPARE(a->integer, b->integer);
    default:
        return 0;
    }
}

/* A ratio that cannot be trusted must not lead the table, and missing values come last. */
static int compare_cells(const CtTable *table, guint column, const CtCell *a, const CtCell *b)
{
    double left = table->is_comparison ? fabs(a->value - a->before) : a->value;
    double right = table->is_comparison ? fabs(b->value - b->before) : b->value;
    if (isnan(left) || isnan(right))
        return CT_COMPARE(!isnan(right), !isnan(left));
    return a->few_samples != b->few_samples && ct_table_column(table, column)->metric
               ? CT_COMPARE(a->few_samples, b->few_samples)
               : CT_COMPARE(right, left);
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const Order *order = data;
    const CtTable *table = order->table;
    const CtRow *a = *(CtRow *const *)left;
    const CtRow *b = *(CtRow *const *)right;
    int result = 0;
    if (order->heading > 0 && table->axis.buckets)
        result = compare_labels(&a->labels[0], &b->labels[0]); /* a timeline stays in order of time */
    if (!result && order->heading >= 0)
        result = compare_labels(&a->labels[order->heading], &b->labels[order->heading]);
    for (guint i = 0; !result && i < table->columns->len; i++) {
        guint column = (table->sort_column + i) % table->columns->len;
        result = compare_cells(table, column, &a->cells[column], &b->cells[column]);
    }
    for (guint i = 0; !result && i < table->headings->len; i++)
        result = compare_labels(&a->labels[i], &b->labels[i]);
    return result;
}

/* Siblings keep their order. Iterative, since recursion in the program can be deeper than our own stack. */
static void arrange_depth_first(GPtrArray *rows)
{
    g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
    for (guint i = rows->len; i-- > 0;) {
        CtRow *row = rows->pdata[i];
        g_hash_table_insert(children, row->parent,
                            g_slist_prepend(g_hash_table_lookup(children, row->parent), row));
    }
    GSList *waiting = g_hash_table_lookup(children, NULL);
    for (guint i = 0; waiting; i++) {
        rows->pdata[i] = waiting->data;
        waiting = g_slist_concat(g_hash_table_lookup(children, rows->pdata[i]),
                                 g_slist_delete_link(waiting, waiting));
    }
}

bool ct_table_sort(CtTable *table, const char *name, GError **error)
{
    int column = name ? ct_table_find_column(table, name) : 0;
    Order order = {table, column < 0 ? ct_table_find_heading(table, name) : -1};
    if (column < 0 && order.heading < 0) {
        g_autofree char *suggestion = ct_table_suggest_column(table, name);
        return ct_fail(error, CT_ERROR_USAGE,
                       "cannot sort by '%s', which is no column or key of this table.%s To choose what the "
                       "rows are, as perf's --sort does, use report --by.",
                       name, suggestion);
    }
    table->sort_column = MAX(column, 0);
    g_ptr_array_sort_with_data(table->rows, compare_rows, &order);
    if (table->shape != CT_TABLE_FLAT)
        arrange_depth_first(table->rows);
    return true;
}
