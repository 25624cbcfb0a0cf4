#include "render/mix.h"

#include <math.h>

#include "analysis/code/exact_columns.h"
#include "render/grid.h"
#include "render/prose.h"

/* The table's columns. */
typedef struct {
    int classes[CT_CLASS_COUNT];
    int flops;
    int vector_flops;
} Mix;

static bool find_mix(const CtTable *table, Mix *mix)
{
    mix->flops = ct_table_find_column(table, "flops");
    mix->vector_flops = ct_table_find_column(table, ct_exact_columns[CT_EXACT_VECTOR_FLOPS].name);
    bool whole = mix->flops >= 0 && mix->vector_flops >= 0;
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++) {
        mix->classes[kind] = ct_table_find_column(table, ct_class_name(kind));
        whole &= mix->classes[kind] >= 0;
    }
    return whole;
}

/* A NULL row stands for all. */
static double value_of(const CtTable *table, const CtRow *row, int column)
{
    return row ? row->cells[column].value : ct_table_column(table, column)->total;
}

static double instructions_of(const CtTable *table, const Mix *mix, const CtRow *row)
{
    double instructions = 0;
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
        instructions += value_of(table, row, mix->classes[kind]);
    return instructions;
}

static void add_shares(CtGrid *grid, const CtTable *table, const Mix *mix, const CtRow *row)
{
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
        if (value_of(table, NULL, mix->classes[kind]) > 0)
            ct_grid_add_share(grid,
                              value_of(table, row, mix->classes[kind]) / instructions_of(table, mix, row));
    ct_grid_add_share(grid, value_of(table, row, mix->vector_flops) / value_of(table, row, mix->flops));
}

static void add_number_column(CtGrid *grid, const char *heading)
{
    ct_grid_add_column(grid, heading, CT_ALIGN_RIGHT, 2);
    ct_grid_group_from(grid, ct_grid_column_count(grid) - 1);
}

void ct_render_mix(const CtTable *table, const CtStyle *style, FILE *out)
{
    Mix mix;
    if (table->shape != CT_TABLE_FLAT || table->is_comparison || table->headings->len == 0 ||
        !find_mix(table, &mix))
        return;
    const CtLabelHeading *heading = ct_table_heading(table, 0);
    g_autofree char *title = g_strconcat("mix by ", heading->name, NULL);
    g_autoptr(CtGrid) grid = ct_grid_new();
    ct_grid_add_column(grid, title, heading->is_path ? CT_ALIGN_PATH : CT_ALIGN_LEFT, 0);
    for (int kind = 0; kind < CT_CLASS_COUNT; kind++)
        if (value_of(table, NULL, mix.classes[kind]) > 0)
            add_number_column(grid, ct_class_name(kind));
    add_number_column(grid, "FLOPs vectorised");

    guint shown = 0;
    for (guint r = 0; r < table->rows->len && (!style->top || r < style->top); r++) {
        const CtRow *row = table->rows->pdata[r];
        if (!(instructions_of(table, &mix, row) > 0))
            continue;
        g_autofree char *name = ct_label_to_string(&row->labels[0]);
        ct_grid_add_cell(grid, "%s", name);
        add_shares(grid, table, &mix, row);
        shown++;
    }
    if (shown != 1) {
        ct_grid_add_cell(grid, "all");
        add_shares(grid, table, &mix, NULL);
    }
    fputc('\n', out);
    ct_grid_print(grid, style->width, style->colour, out);
}

static bool is_hidden_counter(const CtColumn *column)
{
    return column->is_background && column->not_in_text && !isnan(column->total);
}

static bool has_counters(const CtTable *table, const CtRow *row)
{
    for (guint i = 0; i < table->columns->len; i++)
        if (is_hidden_counter(ct_table_column(table, i)) && !isnan(row->cells[i].value))
            return row->labels[0].type != CT_LABEL_MISSING;
    return false;
}

void ct_render_os_counters(const CtTable *table, const CtStyle *style, FILE *out)
{
    if (ct_table_find_heading(table, "occurrences") < 0)
        return;
    g_autoptr(CtGrid) grid = ct_grid_new();
    ct_grid_add_column(grid, "OS, estimated", CT_ALIGN_LEFT, 0);
    for (guint i = 0; i < table->columns->len; i++) {
        const char *name = ct_table_column(table, i)->name;
        if (is_hidden_counter(ct_table_column(table, i)))
            add_number_column(grid, g_str_has_prefix(name, "os.") ? name + strlen("os.") : name);
    }
    if (ct_grid_column_count(grid) == 1)
        return;
    for (guint r = 0; r < table->rows->len && (!style->top || r < style->top); r++) {
        const CtRow *row = table->rows->pdata[r];
        if (!has_counters(table, row))
            continue;
        ct_grid_add_cell(grid, "%d", (int)row->labels[0].integer);
        for (guint i = 0; i < table->columns->len; i++)
            if (is_hidden_counter(ct_table_column(table, i)))
                ct_grid_add_text(
                    grid,
                    ct_render_value(ct_table_column(table, i), row->cells[i].value, style->numbers).text);
    }
    fputc('\n', out);
    ct_grid_print(grid, style->width, style->colour, out);
}
