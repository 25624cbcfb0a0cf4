#include "render/roofline.h"

#include <math.h>

#include "analysis/roofline/ceiling_table.h"
#include "analysis/roofline/chart.h"
#include "base/notes.h"
#include "render/grid.h"
#include "render/prose.h"
#include "render/text.h"

enum {
    COLUMNS = 56,
    ROWS = 13,
    CHART_WIDTH = 78,
    /* A cell is a braille character, which has this many dots each way. */
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    BRAILLE = 0x2800,
    FEW_POWERS = 1000, /* an axis that spans a smaller factor has more ticks */
    LETTERS = 'Z' - 'A' + 1,
};

typedef struct {
    CtRooflineChart chart;
    gunichar cells[ROWS][COLUMNS];
} Canvas;

/* From 0 up to `count`, or outside that for a value beyond the axis. */
static int place_on(const double ends[2], double value, int count)
{
    double share = log(value / ends[0]) / log(ends[1] / ends[0]);
    return share >= 0 && share <= 1 ? (int)fmin(share * count, count - 1) : -1;
}

/* The number that an axis shows at a place: 0.1, 0.3, 1, 3 and so on. NAN if there is none. */
static double tick_at(const double ends[2], int place, int count)
{
    for (int power = (int)floor(log10(ends[0])); pow(10, power) <= ends[1]; power++)
        for (int digit = 1; digit <= (ends[1] < FEW_POWERS * ends[0] ? 3 : 1); digit += 2)
            if (place_on(ends, digit * pow(10, power), count) == place)
                return digit * pow(10, power);
    return NAN;
}

static void draw_dot(Canvas *canvas, int x, double gflops)
{
    static const uint8_t bits[DOTS_DOWN][DOTS_ACROSS] = {
        {0x40, 0x80}, {0x04, 0x20}, {0x02, 0x10}, {0x01, 0x08}};
    int y = place_on(canvas->chart.gflops, gflops, ROWS * DOTS_DOWN);
    if (y >= 0)
        canvas->cells[y / DOTS_DOWN][x / DOTS_ACROSS] |= BRAILLE | bits[y % DOTS_DOWN][x % DOTS_ACROSS];
}

static void draw_roof(Canvas *canvas, double gflops, double bandwidth)
{
    const double *ends = canvas->chart.intensities;
    for (int x = 0; x < COLUMNS * DOTS_ACROSS; x++) {
        double intensity = ends[0] * pow(ends[1] / ends[0], (x + 0.5) / (COLUMNS * DOTS_ACROSS));
        draw_dot(canvas, x, fmin(gflops, intensity * bandwidth));
    }
}

static void draw_lower_ceiling(Canvas *canvas, double gflops)
{
    for (int x = COLUMNS * DOTS_ACROSS * 3 / 4; x < COLUMNS * DOTS_ACROSS; x += 2 * DOTS_ACROSS)
        draw_dot(canvas, x, gflops);
}

/* A point whose cell is taken goes in the nearest free one of its row. */
static void draw_point(Canvas *canvas, const CtRooflinePoint *point, guchar letter)
{
    const CtRooflineChart *chart = &canvas->chart;
    int x =
        place_on(chart->intensities, ct_chart_intensity(chart, point, ct_chart_level(chart, point)), COLUMNS);
    int y = place_on(chart->gflops, point->gflops, ROWS);
    for (int step = 0; x >= 0 && y >= 0 && step < 2 * COLUMNS; step++) {
        int at = x + (step % 2 ? -(step + 1) / 2 : step / 2);
        if (at >= 0 && at < COLUMNS && !g_unichar_isalpha(canvas->cells[y][at])) {
            canvas->cells[y][at] = letter;
            return;
        }
    }
}

static void print_canvas_row(const Canvas *canvas, int y, FILE *out)
{
    const CtRooflineChart *chart = &canvas->chart;
    g_autoptr(GString) line = g_string_new(NULL);
    double tick = tick_at(chart->gflops, y, ROWS);
    g_string_printf(line, isnan(tick) ? "       │" : "%6g ┤", tick);
    for (int x = 0; x < COLUMNS; x++)
        g_string_append_unichar(line, canvas->cells[y][x] ?: ' ');
    for (CtCeiling i = 0; !ct_ceiling_is_bandwidth(i); i++) {
        if (place_on(chart->gflops, chart->ceilings[i], ROWS) == y) {
            g_string_append_printf(line, " %s", ct_ceiling_name(i));
            break;
        }
    }
    fprintf(out, "%s\n", g_strchomp(line->str));
}

static void print_axis(const CtRooflineChart *chart, FILE *out)
{
    g_autoptr(GString) numbers = g_string_new(NULL);
    fputs("       └", out);
    for (int x = 0; x < COLUMNS; x++) {
        double tick = tick_at(chart->intensities, x, COLUMNS);
        fputs(isnan(tick) ? "─" : "┬", out);
        if (!isnan(tick) && (x == 0 || (int)numbers->len < x))
            g_string_append_printf(numbers, "%*s%g", x - (int)numbers->len, "", tick);
    }
    fprintf(out, "\n        %s\n%*s\n", numbers->str, 8 + COLUMNS, "FLOPs per byte");
}

/* Draws the slope of each level that some point stands at, and says which points those are. */
static char *draw_levels(Canvas *canvas, const CtRoofline *roofline)
{
    const CtRooflineChart *chart = &canvas->chart;
    GString *text = g_string_new(NULL);
    for (CtBound level = CT_BOUND_L1; level < CT_BOUND_COUNT; level++) {
        g_autoptr(GString) letters = g_string_new(NULL);
        for (guint i = 0; i < chart->count; i++) {
            const CtRooflinePoint *point = &g_array_index(roofline->points, CtRooflinePoint, i);
            if (ct_point_is_charted(point) && ct_chart_level(chart, point) == level)
                g_string_append_printf(letters, "%s%s", letters->len ? " " : " (",
                                       point->row->labels[CT_ROOFLINE_POINT].text);
        }
        if (letters->len == 0)
            continue;
        draw_roof(canvas, chart->peak, chart->ceilings[ct_level_ceiling(level)]);
        g_string_append_printf(text, "%s%s%s)", text->len ? ", " : "", ct_bound_name(level), letters->str);
    }
    return g_string_free(text, false);
}

static void print_chart(const CtRoofline *roofline, const CtStyle *style, FILE *out)
{
    Canvas canvas = {ct_roofline_chart(roofline, MIN(style->top ?: LETTERS, LETTERS))};
    const CtRooflineChart *chart = &canvas.chart;
    for (CtCeiling i = 0; !ct_ceiling_is_bandwidth(i); i++)
        if (chart->ceilings[i] > 0)
            draw_lower_ceiling(&canvas, chart->ceilings[i]);
    g_autofree char *levels = draw_levels(&canvas, roofline);
    bool has_points = false, has_far_points = false;
    for (guint i = 0; i < chart->count; i++) {
        const CtRooflinePoint *point = &g_array_index(roofline->points, CtRooflinePoint, i);
        if (!ct_point_is_charted(point))
            continue;
        draw_point(&canvas, point, *point->row->labels[CT_ROOFLINE_POINT].text);
        has_points = true;
        has_far_points |= point->intensities[ct_chart_level(chart, point)] > chart->intensities[1];
    }
    if (!has_points)
        return;
    g_autofree char *threads = ct_roofline_describe_threads(roofline);
    fprintf(out, "\nGFLOP/s %s\n", threads);
    for (int y = ROWS; y-- > 0;)
        print_canvas_row(&canvas, y, out);
    print_axis(chart, out);
    g_autofree char *legend =
        g_strdup_printf("The slopes from the left, with the points that stand at their bytes: %s.%s", levels,
                        has_far_points ? " Those at the right edge have next to no such traffic." : "");
    ct_render_paragraph("", legend, style, out);
}

static void print_ceilings_line(const CtRoofline *roofline, const CtStyle *style, FILE *out)
{
    CtRooflineChart chart = ct_roofline_chart(roofline, G_MAXUINT);
    chart.ceilings[CT_CEILING_MEMORY_READ] =
        ct_ceiling_per_thread(&roofline->ceilings, CT_CEILING_MEMORY_READ, roofline->threads) / 1e9;
    g_autofree char *threads = ct_roofline_describe_threads(roofline);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "measured %s", threads);
    const char *unit = NULL;
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++) {
        if (isnan(chart.ceilings[i]))
            continue;
        bool is_first = unit != ct_ceiling_unit(i);
        unit = ct_ceiling_unit(i);
        g_string_append_printf(line, is_first ? "; in %s, " : ", ", unit);
        g_string_append_printf(line, "%s %s", ct_ceiling_name(i),
                               ct_format_number(chart.ceilings[i], CT_NUMBERS_SI).text);
    }
    ct_render_column_line(&(CtColumn){"ceilings"}, line->str, style, out);
}

void ct_render_roofline(const CtRoofline *roofline, const CtStyle *style, FILE *out)
{
    const CtTable *table = roofline->table;
    g_autoptr(GArray) inputs = g_array_set_size(g_array_copy(table->columns), CT_ROOFLINE_MEASURED_COLUMNS);
    for (guint i = 0; i < inputs->len; i++)
        g_array_index(inputs, CtColumn, i).not_in_text = false;
    ct_render_text_header(&(CtTable){.title = table->title, .columns = inputs}, style, out);
    print_ceilings_line(roofline, style, out);
    if (style->format == CT_FORMAT_TEXT && (!style->width || style->width >= CHART_WIDTH))
        print_chart(roofline, style, out);
    if (table->rows->len > 0) {
        fputc('\n', out);
        ct_render_text_rows(table, style, out);
        g_autoptr(GString) legend = g_string_new(NULL);
        if (style->top && table->rows->len > style->top)
            g_string_printf(legend, "%u more with --top 0. ", table->rows->len - (guint)style->top);
        g_string_append(legend,
                        "Rates are for each thread. bound is the ceiling that a row comes nearest to, which "
                        "for compute is that of the vectors that it uses.");
        bool has_marks = false;
        for (guint r = 0; r < MIN(table->rows->len, style->top ?: G_MAXUINT); r++)
            for (guint i = 0; i < table->columns->len; i++)
                has_marks |= !ct_table_column(table, i)->not_in_text &&
                             ((CtRow *)table->rows->pdata[r])->cells[i].few_samples;
        g_string_append(legend, has_marks ? " ~ marks a ratio that rests on too few samples." : "");
        ct_render_paragraph("", legend->str, style, out);
    }
    ct_render_text_ending(table, style, out);
}

void ct_render_ceilings(const CtCeilings *ceilings, const CtStyle *style, FILE *out)
{
    static const char *const meanings[CT_CEILING_COUNT] = {
        [CT_CEILING_L1] = "read",
        [CT_CEILING_L2] = "read",
        [CT_CEILING_LLC] = "read",
        [CT_CEILING_MEMORY_READ] = "read",
        [CT_CEILING_MEMORY] = "read and written",
    };
    g_autoptr(CtGrid) grid = ct_grid_new();
    g_autofree char *all = g_strdup_printf("%u threads", ceilings->threads);
    ct_grid_add_column(grid, "ceiling", CT_ALIGN_LEFT, 2);
    ct_grid_add_column(grid, "1 thread", CT_ALIGN_RIGHT, 2);
    if (ceilings->threads > 1)
        ct_grid_add_column(grid, all, CT_ALIGN_RIGHT, 2);
    ct_grid_add_column(grid, "unit", CT_ALIGN_LEFT, 2);
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++) {
        const double rates[] = {ceilings->one[i], ceilings->all[i]};
        if (rates[0] + rates[1] == 0)
            continue;
        ct_grid_add_text(grid, ct_ceiling_name(i));
        for (guint team = 0; team < MIN(ceilings->threads, G_N_ELEMENTS(rates)); team++)
            ct_grid_add_cell(
                grid, "%s%s", ceilings->was_busy && rates[team] > 0 ? "≥" : "",
                ct_format_number(rates[team] > 0 ? rates[team] / 1e9 : NAN, style->numbers).text);
        ct_grid_add_cell(grid, "%s%s%s", ct_ceiling_unit(i), meanings[i] ? " " : "", meanings[i] ?: "");
    }
    ct_grid_print(grid, style, out);
    g_autofree char *size = g_strdup_printf("One thread can keep about %.0f MiB in the last-level cache.",
                                            ceilings->llc_size / (1 << 20));
    if (ceilings->llc_size >= 1 << 20)
        ct_render_paragraph("", size, style, out);
}
