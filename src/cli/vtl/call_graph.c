/* Folds a call tree into a line for each function. */
#include "analysis/query/filter.h"
#include "base/brief_name.h"
#include "base/order.h"
#include "base/text.h"
#include "cli/vtl/layout.h"

enum {
    NAMED_NEIGHBOURS = 3,
};

typedef struct {
    const char *name;
    const char *module;
    double self;
    double total;
    guint on_path;       /* how often it is among the callers of the row in hand */
    GHashTable *callers; /* sets of Function */
    GHashTable *callees;
} Function;

static void function_free(void *data)
{
    Function *function = data;
    g_hash_table_unref(function->callers);
    g_hash_table_unref(function->callees);
    g_free(function);
}

static const char *label_text(const CtTable *tree, const CtRow *row, const char *key)
{
    const CtLabel *label = &row->labels[ct_table_find_heading(tree, key)];
    return label->type == CT_LABEL_TEXT ? label->text : "-";
}

static Function *function_of(GHashTable *functions, const CtTable *tree, const CtRow *row)
{
    const char *name = label_text(tree, row, "function"), *module = label_text(tree, row, "module");
    g_autofree char *key = g_strconcat(module, "/", name, NULL);
    Function *function = g_hash_table_lookup(functions, key);
    if (!function) {
        function = g_new(Function, 1);
        *function = (Function){name, module, .callers = g_hash_table_new(NULL, NULL),
                               .callees = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(functions, g_steal_pointer(&key), function);
    }
    return function;
}

static GHashTable *fold(const CtTable *tree)
{
    GHashTable *functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, function_free);
    const CtRow *path_end = NULL;
    for (guint r = 0; r < tree->rows->len; r++) {
        const CtRow *row = tree->rows->pdata[r];
        for (; path_end && path_end != row->parent; path_end = path_end->parent)
            function_of(functions, tree, path_end)->on_path--;
        path_end = row;
        Function *function = function_of(functions, tree, row);
        function->self += row->cells[tree->sort_column].self;
        if (function->on_path++ == 0) /* or recursion would count its time again */
            function->total += row->cells[tree->sort_column].value;
        if (row->parent) {
            Function *caller = function_of(functions, tree, row->parent);
            g_hash_table_add(function->callers, caller);
            g_hash_table_add(caller->callees, function);
        }
    }
    return functions;
}

static int by_total(const void *a, const void *b)
{
    const Function *one = a, *other = b;
    return CT_COMPARE(other->total, one->total) ?: strcmp(one->name, other->name);
}

static int by_self(const void *a, const void *b)
{
    const Function *one = a, *other = b;
    return CT_COMPARE(other->self, one->self) ?: by_total(a, b);
}

static void add_neighbours(CtGrid *grid, GHashTable *set)
{
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(set), by_total);
    g_autoptr(GString) text = g_string_new(sorted ? NULL : "-");
    guint named = 0;
    for (const GList *at = sorted; at && named < NAMED_NEIGHBOURS; at = at->next, named++) {
        g_autofree char *brief = ct_name_brief(((const Function *)at->data)->name);
        g_string_append_printf(text, "%s%s", named ? ", " : "", brief);
    }
    if (g_hash_table_size(set) > named)
        g_string_append_printf(text, " and %u more", g_hash_table_size(set) - named);
    ct_grid_add_cell(grid, "%s", text->str);
}

CtGrid *ct_vtl_layout_call_graph(const CtTable *tree, const char *module, const char *function)
{
    const CtColumn *column = ct_table_column(tree, tree->sort_column);
    bool is_time = g_str_equal(column->unit, "ns");
    CtGrid *grid = ct_grid_new();
    ct_grid_add_column(grid, "Function", CT_ALIGN_LEFT, 2);
    ct_grid_add_column(grid, "Module", CT_ALIGN_LEFT, 2);
    ct_grid_add_column(grid, "Calls", CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, is_time ? "Self Time" : "Self Events", CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, is_time ? "Total Time" : "Total Events", CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, "Callers", CT_ALIGN_LEFT, 2);
    ct_grid_add_column(grid, "Callees", CT_ALIGN_LEFT, 2);
    g_autoptr(GHashTable) functions = fold(tree);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(functions), by_self);
    for (const GList *at = sorted; at; at = at->next) {
        const Function *one = at->data;
        if ((module && !ct_text_matches(module, one->module)) ||
            (function && !ct_function_name_matches(function, one->name)))
            continue;
        g_autofree char *brief = ct_name_brief(one->name);
        ct_grid_add_cell(grid, "%s", brief);
        ct_grid_add_cell(grid, "%s", one->module);
        ct_grid_add_cell(grid, "-");
        ct_grid_add_cell(grid, is_time ? "%.3fs" : "%.0f", is_time ? one->self / 1e9 : one->self);
        ct_grid_add_cell(grid, is_time ? "%.3fs" : "%.0f", is_time ? one->total / 1e9 : one->total);
        add_neighbours(grid, one->callers);
        add_neighbours(grid, one->callees);
    }
    return grid;
}
