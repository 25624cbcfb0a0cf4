#include "render/outline.h"

#include <math.h>

#include "base/order.h"

static void clear_line(void *data)
{
    CtOutlineLine *line = data;
    g_free(line->branch);
    g_free(line->cells);
}

static void add_line(const CtTable *table, const CtRow *row, GArray *lines)
{
    CtOutlineLine line = {row, g_strdup(""), 1, g_memdup2(row->cells, table->columns->len * sizeof(CtCell))};
    g_array_append_val(lines, line);
}

static guint weighing_column(const CtTable *table)
{
    return ct_column_has_shares(ct_table_column(table, table->sort_column)) ? table->sort_column : 0;
}

static bool is_recursion(const CtRow *row)
{
    return row->parent && row->parent->labels[0].text == row->labels[0].text;
}

static int compare_descending(const void *a, const void *b)
{
    return CT_COMPARE(*(const double *)b, *(const double *)a);
}

/* The value that a row must pass to be shown. Rows that only pass their parent's value on are not counted,
 * or the start-up code of a deep stack would use up the whole allowance. */
static double find_threshold(const CtTable *table, uint64_t top)
{
    guint column = weighing_column(table);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < table->rows->len; i++) {
        const CtRow *row = table->rows->pdata[i];
        double value = row->cells[column].value;
        if (!isnan(value) && !is_recursion(row) && (!row->parent || value < row->parent->cells[column].value))
            g_array_append_val(values, value);
    }
    if (top == 0 || values->len <= top)
        return -INFINITY;
    g_array_sort(values, compare_descending);
    return MIN(g_array_index(values, double, top), nextafter(g_array_index(values, double, 0), 0));
}

static void fold_into(const CtTable *table, const CtRow *row, CtOutlineLine *line)
{
    line->repeats++;
    for (guint i = 0; i < table->columns->len; i++) {
        if (ct_column_has_shares(ct_table_column(table, i))) {
            line->cells[i].self += row->cells[i].self;
            line->cells[i].self_samples += row->cells[i].self_samples;
        }
    }
}

typedef struct {
    int parent; /* a line, or -1 */
    guint children;
    guint children_drawn;
    char *trunk; /* what goes in front of the lines below it */
} Node;

/* An only child stands straight under its parent, so that deep stacks stay on the screen. */
static void draw_branches(GArray *lines, Node *nodes)
{
    for (guint i = 0; i < lines->len; i++) {
        CtOutlineLine *line = &g_array_index(lines, CtOutlineLine, i);
        if (nodes[i].parent < 0) {
            nodes[i].trunk = g_strdup("");
            continue;
        }
        Node *parent = &nodes[nodes[i].parent];
        bool last = ++parent->children_drawn == parent->children;
        bool only = parent->children == 1;
        bool parent_is_chained = parent->parent >= 0 && nodes[parent->parent].children == 1;
        const char *indent = parent_is_chained && !only ? "  " : "";
        g_free(line->branch);
        line->branch = g_strconcat(parent->trunk, indent, only ? "↳ " : last ? "└ " : "├ ", NULL);
        nodes[i].trunk = g_strconcat(parent->trunk, indent, only ? "" : last ? "  " : "│ ", NULL);
    }
    for (guint i = 0; i < lines->len; i++)
        g_free(nodes[i].trunk);
}

static guint outline_tree(const CtTable *table, uint64_t top, GArray *lines)
{
    double threshold = find_threshold(table, top);
    g_autoptr(GHashTable) line_of_row = g_hash_table_new(NULL, NULL); /* plus one */
    g_autofree Node *nodes = g_new0(Node, table->rows->len);
    for (guint i = 0; i < table->rows->len; i++) {
        const CtRow *row = table->rows->pdata[i];
        int parent = GPOINTER_TO_INT(g_hash_table_lookup(line_of_row, row->parent)) - 1;
        if (row->parent && parent < 0)
            continue;
        if (is_recursion(row)) {
            fold_into(table, row, &g_array_index(lines, CtOutlineLine, parent));
            g_hash_table_insert(line_of_row, (void *)row, GINT_TO_POINTER(parent + 1));
        } else if (!(row->cells[weighing_column(table)].value <= threshold)) {
            nodes[lines->len].parent = parent;
            if (parent >= 0)
                nodes[parent].children++;
            add_line(table, row, lines);
            g_hash_table_insert(line_of_row, (void *)row, GINT_TO_POINTER(lines->len));
        }
    }
    draw_branches(lines, nodes);
    return g_hash_table_size(line_of_row);
}

GArray *ct_outline_new(const CtTable *table, uint64_t top, guint *left_out)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(CtOutlineLine));
    g_array_set_clear_func(lines, clear_line);
    guint shown = top ? MIN(top, table->rows->len) : table->rows->len;
    if (table->shape == CT_TABLE_FLAT)
        for (guint i = 0; i < shown; i++)
            add_line(table, table->rows->pdata[i], lines);
    else if (shown > 0)
        shown = outline_tree(table, top, lines);
    *left_out = table->rows->len - shown;
    return lines;
}
