/* Optimised code hops between a few source lines, and repeating them buries the instructions. So each line
 * is printed once in a stretch of code, above its first instruction, and an instruction that returns to an
 * earlier line says so at its right. */
#include "render/annotation.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/annotate/function_choice.h"
#include "analysis/annotate/hot_spots.h"
#include "analysis/code/code.h"
#include "base/brief_name.h"
#include "base/text.h"
#include "render/grid.h"
#include "render/gutter.h"
#include "render/loops.h"
#include "render/prose.h"

enum {
    SHORT_CODE = 80,  /* a function or hottest loop of this many instructions is shown whole */
    LONG_LOOP = 200,  /* up to this, all of the hottest loop that was hit is shown */
    CONTEXT = 3,      /* instructions on each side of a hot one */
    SHORTEST_GAP = 3, /* fewer are shown rather than left out */
    HOT_LINE_LIMIT = 5,
    INSTRUCTION_WIDTH = 46,
};

static const double least_hot_share = 0.01;
static const double least_printed_share = 0.0005;
static const double highlighted_share = 0.05;

static const char bold[] = "\033[1m";
static const char highlighted[] = "\033[1;31m";
static const char dim[] = "\033[2m";
static const char source_colour[] = "\033[36m";

typedef struct {
    const CtAnnotation *annotation;
    const CtStyle *style;
    FILE *out;
    CtGutter *gutter;
    CtHotLoop loop;
    double total;     /* heat, or NAN where the sort column has no shares */
    double threshold; /* the heat that gets an instruction shown */
    int left_out;
    uint64_t ties; /* how many more of just that heat there is room for */

    const CtListing *listing;
    int address_width;
    GHashTable *printed; /* the source lines of this stretch */
    const CtSourceLine *line_above;
} Printer;

/* Cuts the line to the terminal. */
static void print_line(const Printer *printer, GString *line, const char *colour)
{
    g_autofree char *text = ct_text_printable(g_strchomp(line->str));
    size_t width = printer->style->width;
    bool is_cut = width && ct_text_width(text) > width;
    if (is_cut && (size_t)g_utf8_strlen(text, -1) > width)
        *g_utf8_offset_to_pointer(text, width) = '\0';
    while (is_cut && ct_text_width(text) >= width)
        *g_utf8_prev_char(text + strlen(text)) = '\0';
    const char *ellipsis = is_cut ? "…" : "";
    if (colour && printer->style->colour)
        fprintf(printer->out, "%s%s%s\033[0m\n", colour, text, ellipsis);
    else
        fprintf(printer->out, "%s%s\n", text, ellipsis);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Without its indentation, and with tabs as spaces. */
static char *trimmed_source(const CtSourceLine *line)
{
    return g_strdelimit(g_strchug(g_strdup(line->text ? line->text : "")), "\t", ' ');
}

/* What every line of a listing starts with. `entry` is NULL unless it is an instruction's. */
static GString *start_line(Printer *printer, const CtListingEntry *entry, const char *bracket)
{
    GString *line = g_string_new(NULL);
    ct_gutter_append(printer->gutter, entry, line);
    if (entry)
        g_string_append_printf(line, " %*" PRIx64 " %s ", printer->address_width, entry->address, bracket);
    else
        g_string_append_printf(line, " %*s %s ", printer->address_width, "", bracket);
    return line;
}

static bool is_in_loop(const Printer *printer, int index)
{
    return printer->listing == printer->loop.listing &&
           printer->listing->entries[index].loop == printer->loop.head;
}

static const char *bracket_at(const Printer *printer, int index)
{
    if (is_in_loop(printer, index))
        return "┃";
    bool is_spanned = printer->listing == printer->loop.listing && index > printer->loop.first &&
                      index <= printer->loop.last;
    return is_spanned ? "╎" : " ";
}

static void print_source(Printer *printer, const CtSourceLine *source, bool is_inlined, const char *bracket)
{
    if (!source || !g_hash_table_add(printer->printed, (void *)source))
        return;
    g_autoptr(GString) line = start_line(printer, NULL, bracket);
    g_autofree char *text = trimmed_source(source);
    g_string_append_printf(line, "%s%s:%u  %s", is_inlined ? "  ↳ " : "", base_name(source->file),
                           source->line, text);
    g_autofree char *function = ct_name_without_arguments(source->function);
    if (is_inlined || !ct_function_includes(printer->annotation->function, source->function))
        g_string_append_printf(line, "  (%s %s)", is_inlined ? "inlined" : "in", function);
    print_line(printer, line, source_colour);
    printer->line_above = source;
}

static void start_stretch(Printer *printer)
{
    g_hash_table_remove_all(printer->printed);
    printer->line_above = NULL;
}

static char *describe_loop(const Printer *printer)
{
    static const char *const arithmetic[CT_CLASS_COUNT] = {
        [CT_CLASS_SCALAR_FP] = ", scalar arithmetic",
        [CT_CLASS_VECTOR_128] = ", 128-bit vectors",
        [CT_CLASS_VECTOR_256] = ", 256-bit vectors",
        [CT_CLASS_VECTOR_512] = ", 512-bit vectors",
    };
    const CtHotLoop *loop = &printer->loop;
    const char *kind = loop->is_scalable ? ", SVE vectors" : arithmetic[loop->arithmetic];
    return g_strdup_printf("hottest loop: %.1f%% in %d instruction%s%s%s", 100 * loop->heat / printer->total,
                           loop->instructions, loop->instructions == 1 ? "" : "s", kind ?: "",
                           loop->is_partly_scalar ? " and scalar arithmetic" : "");
}

static void print_loop_edge(Printer *printer, bool is_top)
{
    g_autoptr(GString) line = start_line(printer, NULL, is_top ? "┏━" : "┗━");
    g_autofree char *description = is_top ? describe_loop(printer) : g_strdup("");
    g_string_append(line, description);
    print_line(printer, line, bold);
    start_stretch(printer);
}

static const char *jump_arrow(const CtListingEntry *entry, int index)
{
    if (entry->target == CT_CODE_NOWHERE)
        return "";
    return entry->target > index ? " ↓" : " ↑";
}

static void print_entry(Printer *printer, int index)
{
    const CtListingEntry *entry = &printer->listing->entries[index];
    const char *bracket = bracket_at(printer, index);
    if (is_in_loop(printer, index) && index == printer->loop.first)
        print_loop_edge(printer, true);
    if (entry->label) {
        g_autoptr(GString) line = start_line(printer, NULL, bracket);
        g_string_append_printf(line, "%s:%s", entry->label, entry->loop == index ? "  (loop)" : "");
        print_line(printer, line, NULL);
    }
    print_source(printer, entry->call_site, false, bracket);
    print_source(printer, entry->source, entry->call_site != NULL, bracket);

    g_autoptr(GString) line = start_line(printer, entry, bracket);
    const char *spelling = ct_annotation_spell(printer->annotation, printer->listing, entry);
    g_autofree char *text = g_strconcat(spelling ?: "(no code)", jump_arrow(entry, index), NULL);
    g_string_append_printf(line, "    %s", text);
    if (entry->source && entry->source != printer->line_above) {
        bool is_same_file = printer->line_above && printer->line_above->file == entry->source->file;
        g_autofree char *shown = ct_text_printable(text);
        g_string_append_printf(line, "%*s  %s:%u", MAX(INSTRUCTION_WIDTH - (int)ct_text_width(shown), 0), "",
                               is_same_file ? "" : base_name(entry->source->file), entry->source->line);
    }
    bool is_hot = ct_annotation_heat(printer->annotation, entry) >= highlighted_share * printer->total;
    const char *colour = is_hot ? highlighted : NULL;
    print_line(printer, line, entry->row ? colour : dim);
    if (is_in_loop(printer, index) && index == printer->loop.last)
        print_loop_edge(printer, false);
}

static void print_gap(Printer *printer, int from, int to)
{
    double heat = 0;
    for (int i = from; i < to; i++) {
        heat += ct_annotation_heat(printer->annotation, &printer->listing->entries[i]);
        printer->left_out += printer->listing->entries[i].row != NULL;
    }
    g_autoptr(GString) line = start_line(printer, NULL, "⋮");
    g_string_append_printf(line, "%d instructions", to - from);
    if (heat / printer->total >= least_printed_share)
        g_string_append_printf(line, ", %.1f%%", 100 * heat / printer->total);
    print_line(printer, line, dim);
    start_stretch(printer);
}

static bool is_bounded(const CtStyle *style)
{
    return style->top_was_set && style->top > 0;
}

static bool is_wanted(Printer *printer, int index)
{
    const CtListingEntry *entry = &printer->listing->entries[index];
    double heat = ct_annotation_heat(printer->annotation, entry);
    if (is_bounded(printer->style)) {
        bool is_tie = heat == printer->threshold && printer->ties > 0;
        printer->ties -= is_tie;
        return entry->row && (is_tie || heat > printer->threshold);
    }
    int loop_length = is_in_loop(printer, index) ? printer->loop.instructions : G_MAXINT;
    if (entry->is_candidate || loop_length <= SHORT_CODE || (loop_length <= LONG_LOOP && heat > 0))
        return true;
    return entry->row && heat >= printer->threshold;
}

static void fill_short_gaps(bool *shown, int count)
{
    for (int i = 0, gap_start = 0; i <= count; i++) {
        if (i < count && !shown[i])
            continue;
        if (i - gap_start < SHORTEST_GAP)
            memset(shown + gap_start, true, i - gap_start);
        gap_start = i + 1;
    }
}

/* NULL if none of the listing is worth showing. */
static bool *choose_entries(Printer *printer)
{
    int count = printer->listing->count;
    g_autofree bool *shown = g_new0(bool, count);
    bool shows_any = false;
    for (int i = 0; i < count; i++) {
        if (!is_wanted(printer, i))
            continue;
        for (int j = MAX(i - CONTEXT, 0); j <= MIN(i + CONTEXT, count - 1); j++)
            shown[j] = true;
        shows_any = true;
    }
    if (!shows_any)
        return NULL;
    if (printer->listing == printer->loop.listing)
        shown[printer->loop.first] = shown[printer->loop.last] = true;
    fill_short_gaps(shown, count);
    return g_steal_pointer(&shown);
}

static void print_listing_title(Printer *printer)
{
    const CtListing *listing = printer->listing;
    g_autofree char *function = ct_name_without_arguments(printer->annotation->function);
    g_autofree char *host = ct_name_without_arguments(listing->function);
    g_autoptr(GString) line = g_string_new(NULL);
    if (!ct_function_includes(printer->annotation->function, listing->function))
        g_string_append_printf(line, "%s, inlined into ", function);
    g_string_append(line, host);
    g_string_append_printf(line, "%s in %s", listing->is_cold_part ? ", its cold part," : "",
                           listing->module);
    if (printer->annotation->listings->len > 1 && printer->total > 0)
        g_string_append_printf(line, ": %.1f%%", 100 * listing->heat / printer->total);
    fputc('\n', printer->out);
    print_line(printer, line, bold);
    g_string_truncate(line, 0);
    ct_gutter_append_headings(printer->gutter, line);
    print_line(printer, line, bold);
}

static void print_listing(Printer *printer, const CtListing *listing)
{
    printer->listing = listing;
    g_autofree bool *shown = choose_entries(printer);
    if (!shown) {
        for (int i = 0; i < listing->count; i++)
            printer->left_out += listing->entries[i].row != NULL;
        return;
    }
    printer->address_width = snprintf(NULL, 0, "%" PRIx64, listing->entries[listing->count - 1].address);
    print_listing_title(printer);
    start_stretch(printer);
    for (int i = 0; i < listing->count;) {
        int from = i;
        while (i < listing->count && !shown[i])
            i++;
        if (i > from)
            print_gap(printer, from, i);
        else
            print_entry(printer, i++);
    }
}

static void print_hot_lines(const Printer *printer)
{
    g_autoptr(GArray) lines = ct_hot_lines(printer->annotation);
    if (lines->len == 0 || !(printer->total > 0))
        return;
    g_autoptr(CtGrid) grid = ct_grid_new();
    ct_grid_add_column(grid, "share", CT_ALIGN_RIGHT, 0);
    ct_grid_add_column(grid, "hottest lines", CT_ALIGN_PATH, 2);
    ct_grid_add_column(grid, "", CT_ALIGN_LEFT, 2);
    uint64_t limit = is_bounded(printer->style) ? MIN(printer->style->top, HOT_LINE_LIMIT) : HOT_LINE_LIMIT;
    for (guint i = 0; i < MIN(lines->len, limit); i++) {
        const CtHotLine *hot = &g_array_index(lines, CtHotLine, i);
        if (i > 0 && hot->heat < least_hot_share * printer->total)
            break;
        g_autofree char *text = trimmed_source(hot->line);
        ct_grid_add_cell(grid, "%.1f%%", 100 * hot->heat / printer->total);
        ct_grid_add_cell(grid, "%s:%u", base_name(hot->line->file), hot->line->line);
        ct_grid_add_cell(grid, "%s", text);
    }
    fputc('\n', printer->out);
    ct_grid_print(grid, printer->style, printer->out);
}

static double choose_threshold(const CtAnnotation *annotation, const CtStyle *style, double total)
{
    if (style->top == 0 || (!style->top_was_set && annotation->table->rows->len <= SHORT_CODE))
        return -INFINITY;
    double threshold = ct_heat_of_top(annotation, style->top);
    if (style->top_was_set || !(total > 0))
        return threshold;
    return MAX(threshold, MIN(least_hot_share * total, ct_heat_of_top(annotation, HOT_LINE_LIMIT)));
}

static uint64_t count_hotter(const CtAnnotation *annotation, double heat)
{
    uint64_t count = 0;
    for (guint l = 0; l < annotation->listings->len; l++) {
        const CtListing *listing = annotation->listings->pdata[l];
        for (int i = 0; i < listing->count; i++)
            count += ct_annotation_heat(annotation, &listing->entries[i]) > heat;
    }
    return count;
}

void ct_render_annotation(const CtAnnotation *annotation, const CtStyle *style, FILE *out)
{
    const CtTable *table = annotation->table;
    const CtColumn *sorted = table->columns->len > 0 ? ct_table_column(table, table->sort_column) : NULL;
    g_autoptr(CtGutter) gutter = ct_gutter_new(annotation, style);
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    Printer printer = {annotation, style, out, gutter, .printed = printed};
    printer.total = sorted && ct_column_has_shares(sorted) && sorted->total > 0 ? sorted->total : NAN;
    printer.threshold = choose_threshold(annotation, style, printer.total);
    printer.ties = style->top - MIN(style->top, count_hotter(annotation, printer.threshold));
    if (printer.total > 0)
        printer.loop = ct_hottest_loop(annotation);

    ct_render_text_header(table, style, out);
    print_hot_lines(&printer);
    for (guint i = 0; i < annotation->listings->len; i++)
        print_listing(&printer, annotation->listings->pdata[i]);

    fputc('\n', out);
    g_autoptr(GString) legend = g_string_new("Shares are of this function.");
    if (printer.left_out > 0)
        g_string_append_printf(legend, " --top 0 shows the other %s instructions.",
                               ct_format_number(printer.left_out, CT_NUMBERS_GROUPED).text);
    ct_render_paragraph("", legend->str, style, out);
    ct_gutter_print_legend(gutter, out);
    if (annotation->loops)
        ct_render_loop_findings(annotation->loops, style, out);
    ct_render_text_notes(table->notes, style, out);
}
