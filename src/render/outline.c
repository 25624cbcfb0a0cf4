#include "render/outline.h"

#include <math.h>

#include "base/order.h"

static const double LEAST_SHARE = 0.005;

/* What may become a line: a row, and those that are folded into it. Parents come first. */
typedef struct Branch Branch;
struct Branch {
    CtOutlineLine line;
    Branch *parent;
    double value;
    guint rows;
    /* A chain of calls that all have one value needs only one line. That is its most telling frame: the
     * innermost, or in a tree of callers the first. The others are links. */
    bool is_link;
    bool is_shown;
    int index; /* among the lines */
};

typedef struct {
    int parent; /* a line, or -1 */
    guint children;
    guint children_drawn;
    char *trunk; /* what goes in front of the lines below it */
} Node;

static void clear_line(void *data)
{
    CtOutlineLine *line = data;
    g_free(line->branch);
    g_free(line->cells);
}

static CtOutlineLine line_of(const CtTable *table, const CtRow *row)
{
    return (CtOutlineLine){row, .cells = g_memdup2(row->cells, table->columns->len * sizeof(CtCell))};
}

static guint weighing_column(const CtTable *table)
{
    return ct_column_has_shares(ct_table_column(table, table->sort_column)) ? table->sort_column : 0;
}

static void fold_into(const CtTable *table, const CtRow *row, Branch *branch)
{
    branch->rows++;
    for (guint i = 0; i < table->columns->len; i++) {
        if (ct_column_has_shares(ct_table_column(table, i))) {
            branch->line.cells[i].self += row->cells[i].self;
            branch->line.cells[i].self_samples += row->cells[i].self_samples;
        }
    }
}

/* `branches` has room for one a row. Gives their number. */
static guint find_branches(const CtTable *table, bool unfolds, Branch *branches)
{
    g_autoptr(GHashTable) branch_of_row = g_hash_table_new(NULL, NULL);
    bool top_down = table->shape == CT_TABLE_TREE;
    guint count = 0;
    for (guint i = 0; i < table->rows->len; i++) {
        const CtRow *row = table->rows->pdata[i];
        Branch *parent = g_hash_table_lookup(branch_of_row, row->parent);
        bool recurses = parent && row->parent->labels[0].text == row->labels[0].text;
        bool stays_in_kernel = parent && top_down && !unfolds && row->in_kernel && row->parent->in_kernel;
        if (recurses || stays_in_kernel) {
            parent->line.folds_kernel |= stays_in_kernel;
            /* A library's wrapper and its implementation bear one name too. */
            parent->line.is_recursive |= !stays_in_kernel && row->function == row->parent->function;
            fold_into(table, row, parent);
            g_hash_table_insert(branch_of_row, (void *)row, parent);
            continue;
        }
        Branch *branch = &branches[count++];
        *branch = (Branch){line_of(table, row), parent, row->cells[weighing_column(table)].value, 1};
        if (parent && parent->value == branch->value)
            (top_down ? parent : branch)->is_link = true;
        g_hash_table_insert(branch_of_row, (void *)row, branch);
    }
    return count;
}

/* The sort is stable, so a parent stays before a child of the same value. */
static int compare_branches(const void *left, const void *right)
{
    return CT_COMPARE((*(Branch *const *)right)->value, (*(Branch *const *)left)->value);
}

/* Links use none of the usual allowance, or the start-up code of a deep stack would take it all. Under one
 * that the user set, they get what is left of it. */
static void choose_branches(const CtTable *table, const CtStyle *style, Branch *branches, guint count)
{
    double least =
        style->unfolds ? -INFINITY : LEAST_SHARE * ct_table_column(table, weighing_column(table))->total;
    g_autoptr(GPtrArray) largest = g_ptr_array_new();
    for (Branch *branch = branches; branch < branches + count; branch++)
        if (!branch->is_link && !(branch->value < least))
            g_ptr_array_add(largest, branch);
    g_ptr_array_sort(largest, compare_branches);
    uint64_t room = style->top ?: count;
    for (guint i = 0; i < largest->len && room > 0; i++, room--)
        ((Branch *)largest->pdata[i])->is_shown = true;
    if (!style->top_was_set)
        room = count;
    for (Branch *branch = branches; branch < branches + count && room > 0; branch++) {
        Branch *parent = branch->parent;
        if (parent && parent->is_shown && branch->is_link && parent->value == branch->value) {
            branch->is_shown = true;
            room--;
        }
        for (; branch->is_shown && parent && !parent->is_shown && room > 0; parent = parent->parent, room--)
            parent->is_shown = true;
    }
}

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

/* Gives the number of rows that the lines stand for. */
static guint outline_tree(const CtTable *table, const CtStyle *style, GArray *lines)
{
    g_autofree Branch *branches = g_new(Branch, table->rows->len);
    guint count = find_branches(table, style->unfolds, branches);
    choose_branches(table, style, branches, count);
    g_autofree Node *nodes = g_new0(Node, count);
    guint rows = 0;
    for (Branch *branch = branches; branch < branches + count; branch++) {
        branch->index = branch->parent ? branch->parent->index : -1;
        if (!branch->is_shown) {
            clear_line(&branch->line);
            continue;
        }
        nodes[lines->len].parent = branch->index;
        if (branch->index >= 0)
            nodes[branch->index].children++;
        branch->index = (int)lines->len;
        branch->line.skips_frames = branch->parent && !branch->parent->is_shown;
        g_array_append_val(lines, branch->line);
        rows += branch->rows;
    }
    draw_branches(lines, nodes);
    return rows;
}

GArray *ct_outline_new(const CtTable *table, const CtStyle *style, guint *left_out)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(CtOutlineLine));
    g_array_set_clear_func(lines, clear_line);
    guint shown = style->top ? MIN(style->top, table->rows->len) : table->rows->len;
    for (guint i = 0; table->shape == CT_TABLE_FLAT && i < shown; i++) {
        CtOutlineLine line = line_of(table, table->rows->pdata[i]);
        g_array_append_val(lines, line);
    }
    if (table->shape != CT_TABLE_FLAT && shown > 0)
        shown = outline_tree(table, style, lines);
    *left_out = table->rows->len - shown;
    return lines;
}

static int compare_rows(const void *left, const void *right, void *table)
{
    guint column = weighing_column(table);
    return CT_COMPARE((*(CtRow *const *)right)->cells[column].value,
                      (*(CtRow *const *)left)->cells[column].value);
}

GPtrArray *ct_outline_rows(const CtTable *table, const CtStyle *style)
{
    if (!style->top_was_set || style->top == 0 || style->top >= table->rows->len)
        return g_ptr_array_ref(table->rows);
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    g_ptr_array_extend(ranked, table->rows, NULL, NULL);
    if (table->shape != CT_TABLE_FLAT)
        g_ptr_array_sort_with_data(ranked, compare_rows, (void *)table);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < style->top; i++)
        g_hash_table_add(chosen, ranked->pdata[i]);
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < table->rows->len; i++)
        if (g_hash_table_contains(chosen, table->rows->pdata[i]))
            g_ptr_array_add(rows, table->rows->pdata[i]);
    return rows;
}
