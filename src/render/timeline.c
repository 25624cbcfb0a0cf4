#include "render/timeline.h"

#include <math.h>

#include "base/brief_name.h"
#include "base/order.h"
#include "phases/spin.h"
#include "render/grid.h"
#include "render/prose.h"

enum {
    USUAL_BUCKETS = 60,
    LEAST_BUCKETS = 20,
    MARGIN = 42, /* for the name and the number beside a strip */
    LEVELS = 8,
    TICK_ROOM = 12,
};

static void free_strip(void *data)
{
    CtStrip *strip = data;
    g_free(strip->name);
    g_free(strip->values);
    g_free(strip);
}

unsigned ct_timeline_fitting_buckets(const CtStyle *style)
{
    return style->width ? MAX((int)style->width - MARGIN, LEAST_BUCKETS) : USUAL_BUCKETS;
}

static guint bucket_of(const CtTable *table, const CtRow *row)
{
    double length = table->axis.end - table->axis.start;
    long bucket =
        length > 0 ? lround((row->labels[0].real - table->axis.start) / length * table->axis.buckets) : 0;
    return CLAMP(bucket, 0, (long)table->axis.buckets - 1);
}

/* Anything above zero shows, and only zero is blank. A missing value is a dot. */
static char *draw(const double *values, guint count, double peak)
{
    static const char *const levels[LEVELS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        long level = values[i] > 0 ? CLAMP(lround(LEVELS * values[i] / peak), 1, LEVELS) : 0;
        g_string_append(text, isnan(values[i]) ? "·" : levels[level]);
    }
    return g_string_free(text, FALSE);
}

static double peak_of(const double *values, guint count)
{
    double peak = NAN;
    for (guint i = 0; i < count; i++)
        peak = fmax(peak, values[i]);
    return peak;
}

/* Seconds get the decimals that tell one tick from the next. */
static CtNumberText format_mark(const CtTable *table, double mark)
{
    if (table->axis.by_instructions)
        return ct_format_number(mark, CT_NUMBERS_SI);
    double tick = (table->axis.end - table->axis.start) * TICK_ROOM / table->axis.buckets;
    CtNumberText text;
    g_snprintf(text.text, sizeof text.text, "%.*fs", (int)CLAMP(1 - floor(log10(tick)), 0, 7), mark);
    return text;
}

static char *draw_scale(const CtTable *table)
{
    GString *scale = g_string_new(NULL);
    guint buckets = table->axis.buckets;
    for (guint at = 0; at == 0 || at + TICK_ROOM / 2 <= buckets; at += TICK_ROOM) {
        double mark = table->axis.start + (table->axis.end - table->axis.start) * at / buckets;
        CtNumberText text = format_mark(table, mark);
        g_string_append_printf(scale, "|%-*.*s", TICK_ROOM - 1, TICK_ROOM - 1, text.text);
    }
    g_string_set_size(scale, MIN(scale->len, MAX(buckets, TICK_ROOM)));
    return g_string_free(scale, FALSE);
}

static CtGrid *start_grid(const CtTable *table, const char *name_heading, const char *number_heading)
{
    CtGrid *grid = ct_grid_new();
    g_autofree char *scale = draw_scale(table);
    ct_grid_add_column(grid, name_heading, CT_ALIGN_LEFT, 0);
    ct_grid_add_column(grid, number_heading, CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, scale, CT_ALIGN_RIGHT, 2);
    return grid;
}

static void add_strip(CtGrid *grid, const CtTable *table, const char *name, const char *number,
                      const char *strip)
{
    g_autofree char *brief = ct_name_brief(name);
    ct_grid_add_text(grid, brief);
    ct_grid_add_cell(grid, "%s", number);
    ct_grid_add_cell(grid, "%s%*s", strip, MAX(TICK_ROOM - (int)table->axis.buckets, 0), "");
}

double *ct_timeline_column(const CtTable *table, guint column)
{
    double *values = g_new0(double, table->axis.buckets);
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        values[bucket_of(table, row)] = row->cells[column].value;
    }
    return values;
}

static void add_column_strips(CtGrid *grid, const CtTable *table, bool with_metrics, const CtStyle *style)
{
    uint64_t room = style->top_was_set && style->top ? style->top : table->columns->len;
    for (guint i = 0; i < table->columns->len && room > 0; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (column->not_in_text || (!with_metrics && (column->metric || column->method == CT_METHOD_SAMPLED)))
            continue;
        g_autofree double *values = ct_timeline_column(table, i);
        room--;
        double peak = peak_of(values, table->axis.buckets);
        g_autofree char *strip = draw(values, table->axis.buckets, peak);
        add_strip(grid, table, column->name, ct_render_value(column, peak, style->numbers).text, strip);
    }
}

static void print_column_strips(const CtTable *table, const CtStyle *style, FILE *out)
{
    g_autoptr(CtGrid) grid =
        start_grid(table, table->axis.by_instructions ? "over instructions" : "over time", "peak");
    add_column_strips(grid, table, true, style);
    ct_grid_print(grid, style, out);
}

static char *name_of(const CtTable *table, const CtRow *row)
{
    GString *name = g_string_new(NULL);
    for (guint i = CT_TIMELINE_FIRST_KEY; i < table->headings->len; i++) {
        const CtLabelHeading *heading = ct_table_heading(table, i);
        bool is_brought_module = i > CT_TIMELINE_FIRST_KEY && g_str_equal(heading->name, "module");
        if (heading->not_in_text || is_brought_module)
            continue;
        g_autofree char *text = ct_label_to_string(&row->labels[i]);
        g_string_append_printf(name, "%s%s", name->len ? " " : "", *text ? text : "-");
    }
    return g_string_free(name, FALSE);
}

static int compare_totals(const void *left, const void *right)
{
    double a = (*(CtStrip *const *)left)->total;
    double b = (*(CtStrip *const *)right)->total;
    return CT_COMPARE(b, a);
}

GPtrArray *ct_timeline_strips(const CtTable *table, guint column, double absent)
{
    GPtrArray *strips = g_ptr_array_new_with_free_func(free_strip);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        g_autofree char *name = name_of(table, row);
        CtStrip *strip = g_hash_table_lookup(by_name, name);
        if (!strip) {
            strip = g_new(CtStrip, 1);
            *strip = (CtStrip){g_steal_pointer(&name), 0, g_new(double, table->axis.buckets)};
            for (guint i = 0; i < table->axis.buckets; i++)
                strip->values[i] = absent;
            g_hash_table_insert(by_name, strip->name, strip);
            g_ptr_array_add(strips, strip);
        }
        double value = row->cells[column].value;
        double *in_bucket = &strip->values[bucket_of(table, row)];
        *in_bucket = isnan(absent) ? value : *in_bucket + value;
        strip->total += isnan(value) ? 0 : value;
    }
    g_ptr_array_sort(strips, compare_totals);
    return strips;
}

void ct_timeline_keep_largest(CtTable *table, uint64_t top)
{
    g_autoptr(GPtrArray) strips = ct_timeline_strips(table, table->sort_column, 0);
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < MIN(top, strips->len); i++)
        g_hash_table_add(kept, ((CtStrip *)strips->pdata[i])->name);
    guint count = 0;
    for (guint r = 0; r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        g_autofree char *name = name_of(table, row);
        if (g_hash_table_contains(kept, name)) {
            table->rows->pdata[r] = table->rows->pdata[count];
            table->rows->pdata[count++] = row;
        }
    }
    g_ptr_array_set_size(table->rows, (int)count);
}

static void print_key_strips(const CtTable *table, guint index, const CtStyle *style, FILE *out)
{
    const CtColumn *column = ct_table_column(table, index);
    g_autoptr(GPtrArray) strips = ct_timeline_strips(table, index, 0);
    guint shown = style->top ? MIN(style->top, strips->len) : strips->len;
    double peak = NAN;
    for (guint i = 0; i < shown; i++)
        peak = fmax(peak, peak_of(((const CtStrip *)strips->pdata[i])->values, table->axis.buckets));

    bool has_shares = ct_column_has_shares(column);
    g_autoptr(CtGrid) grid = start_grid(table, ct_table_heading(table, CT_TIMELINE_FIRST_KEY)->name,
                                        has_shares ? "share" : "peak");
    for (guint i = 0; i < shown; i++) {
        const CtStrip *strip = strips->pdata[i];
        g_autofree char *drawn = draw(strip->values, table->axis.buckets, peak);
        g_autofree char *share = g_strdup_printf("%.1f%%", 100 * strip->total / column->total);
        CtNumberText own_peak =
            ct_render_value(column, peak_of(strip->values, table->axis.buckets), style->numbers);
        add_strip(grid, table, strip->name, has_shares && column->total > 0 ? share : own_peak.text, drawn);
    }
    ct_grid_print(grid, style, out);
    g_autoptr(GString) legend = g_string_new(NULL);
    g_string_printf(legend, "The strips show %s over %s; a full one is %s in a bucket.", column->name,
                    table->axis.by_instructions ? "instructions" : "time",
                    ct_render_value(column, peak, style->numbers).text);
    if (shown < strips->len)
        g_string_append_printf(legend, " %u more with --top 0.", strips->len - shown);
    ct_render_paragraph("", legend->str, style, out);
}

/* For the column that the table is sorted by, and for each of an analysis's that text shows. */
static void print_all_key_strips(const CtTable *table, const CtStyle *style, FILE *out)
{
    for (guint i = 0, drawn = 0; i < table->columns->len; i++) {
        const CtColumn *column = ct_table_column(table, i);
        if (i != table->sort_column && (!ct_column_description(column) || column->not_in_text))
            continue;
        fputs(drawn++ ? "\n" : "", out);
        print_key_strips(table, i, style, out);
    }
}

static void add_phase_strip(CtGrid *grid, const CtTable *table)
{
    static const char digits[] = " 123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    g_autofree char *strip = g_strnfill(table->axis.buckets, ' ');
    g_autofree double *largest = g_new0(double, table->axis.buckets);
    for (guint r = 0; r < table->rows->len; r++) {
        const CtRow *row = table->rows->pdata[r];
        guint bucket = bucket_of(table, row);
        double value = row->cells[table->sort_column].value;
        if (value > largest[bucket] &&
            g_strcmp0(row->labels[CT_TIMELINE_FIRST_KEY + 1].text, CT_SPIN_LABEL) != 0) {
            largest[bucket] = value;
            strip[bucket] = digits[row->labels[CT_TIMELINE_FIRST_KEY].integer];
        }
    }
    add_strip(grid, table, "largest phase", "", strip);
}

void ct_render_overview(const CtTable *timeline, const CtTable *by_phase, const CtTable *close_up,
                        const CtStyle *style, FILE *out)
{
    g_autoptr(CtGrid) grid = start_grid(timeline, "over time", "peak");
    add_phase_strip(grid, by_phase);
    add_column_strips(grid, timeline, false, style);
    if (close_up) {
        g_autofree char *scale = draw_scale(close_up);
        ct_grid_add_cell(grid, "close up");
        ct_grid_add_cell(grid, " ");
        ct_grid_add_cell(grid, "%s", scale);
        add_phase_strip(grid, close_up);
    }
    ct_grid_print(grid, style, out);
}

char *ct_timeline_describe_bucket(const CtTable *table)
{
    CtColumn unit = {.unit = table->axis.by_instructions ? "" : "ns"};
    double step = (table->axis.end - table->axis.start) / table->axis.buckets;
    return g_strdup_printf(
        "Each bucket is %s%s.",
        ct_render_value(&unit, table->axis.by_instructions ? step : step * 1e9, CT_NUMBERS_SI).text,
        table->axis.by_instructions ? " instructions" : "");
}

void ct_render_timeline(const CtTable *table, const CtTable *states, const CtTable *regions,
                        const CtStyle *style, FILE *out)
{
    ct_render_text_header(table, style, out);
    fputc('\n', out);
    if (states && states->rows->len > 0) {
        print_key_strips(states, 0, style, out);
        fputc('\n', out);
    }
    if (table->headings->len == CT_TIMELINE_FIRST_KEY)
        print_column_strips(table, style, out);
    else if (table->rows->len > 0)
        print_all_key_strips(table, style, out);
    if (regions) {
        fputc('\n', out);
        print_key_strips(regions, regions->sort_column, style, out);
    }
    g_autofree char *bucket = ct_timeline_describe_bucket(table);
    fprintf(out, "%s --format csv gives the numbers.\n", bucket);
    ct_render_text_ending(table, style, out);
}
