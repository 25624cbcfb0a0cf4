#include "render/mix.h"

#include <math.h>

#include "render/grid.h"
#include "render/prose.h"

/* A rarer kind of instruction gets no column. */
static const double LEAST_SHARE = 0.0005;

/* Headings take two lines, to keep the table narrow. */
static const struct {
    const char *heading[2];
    CtExactColumnId column;
} parts[CT_MIX_PARTS] = {
    {{"arith", "scalar"}, CT_EXACT_USES + CT_USE_ARITHMETIC},
    {{"arith", "128"}, CT_EXACT_USES + CT_USE_ARITHMETIC + 1},
    {{"arith", "256"}, CT_EXACT_USES + CT_USE_ARITHMETIC + 2},
    {{"arith", "512"}, CT_EXACT_USES + CT_USE_ARITHMETIC + 3},
    {{"move", "scalar"}, CT_EXACT_USES + CT_USE_MOVE},
    {{"move", "128"}, CT_EXACT_USES + CT_USE_MOVE + 1},
    {{"move", "256"}, CT_EXACT_USES + CT_USE_MOVE + 2},
    {{"move", "512"}, CT_EXACT_USES + CT_USE_MOVE + 3},
    {{"copy,", "shuffle"}, CT_EXACT_USES + CT_USE_SHUFFLE},
    {{"other", "SIMD"}, CT_EXACT_USES + CT_USE_OTHER},
    {{"integer", ""}, CT_EXACT_MIX + CT_CLASS_INTEGER},
    {{"branch", ""}, CT_EXACT_MIX + CT_CLASS_BRANCH},
    {{"other", ""}, CT_EXACT_MIX + CT_CLASS_OTHER},
};

static bool find_columns(const CtTable *table, CtMix *mix)
{
    mix->flops = ct_table_find_column(table, "flops");
    mix->vector_flops = ct_table_find_column(table, ct_exact_columns[CT_EXACT_VECTOR_FLOPS].name);
    bool whole = mix->flops >= 0 && mix->vector_flops >= 0;
    for (int i = 0; i < CT_MIX_PARTS; i++) {
        mix->parts[i] = ct_table_find_column(table, ct_exact_columns[parts[i].column].name);
        whole &= mix->parts[i] >= 0;
    }
    return whole;
}

/* A NULL row stands for all. */
static double value_of(const CtTable *table, const CtRow *row, int column)
{
    return row ? row->cells[column].value : ct_table_column(table, column)->total;
}

double ct_mix_instructions(const CtTable *table, const CtMix *mix, const CtRow *row)
{
    double instructions = 0;
    for (int i = 0; i < CT_MIX_PARTS; i++)
        instructions += value_of(table, row, mix->parts[i]);
    return instructions;
}

static void choose_parts(const CtTable *table, CtMix *mix)
{
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        for (int i = 0; i < CT_MIX_PARTS; i++)
            mix->is_shown[i] |=
                value_of(table, row, mix->parts[i]) > LEAST_SHARE * ct_mix_instructions(table, mix, row);
    }
}

bool ct_mix_find(const CtTable *table, CtMix *mix)
{
    *mix = (CtMix){0};
    if (table->shape != CT_TABLE_FLAT || table->is_comparison || table->headings->len == 0 ||
        !find_columns(table, mix))
        return false;
    choose_parts(table, mix);
    return true;
}

const char *ct_mix_part_name(int part)
{
    return ct_exact_columns[parts[part].column].name;
}

double ct_mix_share(const CtTable *table, const CtMix *mix, const CtRow *row, int part)
{
    return value_of(table, row, mix->parts[part]) / ct_mix_instructions(table, mix, row);
}

static void add_shares(CtGrid *grid, const CtTable *table, const CtMix *mix, const CtRow *row)
{
    for (int i = 0; i < CT_MIX_PARTS; i++)
        if (mix->is_shown[i])
            ct_grid_add_share(grid, ct_mix_share(table, mix, row, i));
    ct_grid_add_share(grid, value_of(table, row, mix->vector_flops) / value_of(table, row, mix->flops));
}

static void add_number_column(CtGrid *grid, const char *heading)
{
    ct_grid_add_column(grid, heading, CT_ALIGN_RIGHT, 2);
    ct_grid_group_from(grid, ct_grid_column_count(grid) - 1);
}

static void add_headings(CtGrid *grid, const CtLabelHeading *key, const CtMix *mix)
{
    g_autofree char *title = g_strconcat("mix by ", key->name, NULL);
    ct_grid_add_column(grid, title, key->is_path ? CT_ALIGN_PATH : CT_ALIGN_LEFT, 0);
    for (int i = 0; i < CT_MIX_PARTS; i++)
        if (mix->is_shown[i])
            add_number_column(grid, parts[i].heading[0]);
    add_number_column(grid, "FLOPs");
    ct_grid_add_text(grid, "");
    for (int i = 0; i < CT_MIX_PARTS; i++)
        if (mix->is_shown[i])
            ct_grid_add_text(grid, parts[i].heading[1]);
    ct_grid_add_text(grid, "vectorised");
    ct_grid_end_headings(grid);
}

void ct_render_mix(const CtTable *table, const CtStyle *style, FILE *out)
{
    CtMix mix;
    if (!ct_mix_find(table, &mix))
        return;
    g_autoptr(CtGrid) grid = ct_grid_new();
    add_headings(grid, ct_table_heading(table, 0), &mix);

    guint shown = 0;
    for (guint r = 0; r < table->rows->len && (!style->top || r < style->top); r++) {
        const CtRow *row = table->rows->pdata[r];
        if (!(ct_mix_instructions(table, &mix, row) > 0))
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
    ct_grid_print(grid, style, out);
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
    ct_grid_print(grid, style, out);
}
