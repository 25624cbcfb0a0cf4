#include "render/figures/figures.h"

#include "base/brief_name.h"
#include "base/error.h"
#include "render/figures/plot.h"
#include "render/outline.h"
#include "render/prose.h"

enum {
    FRAME_HEIGHT = 9,
    DEPTH_LIMIT = 60, /* about a page */
};

static const double LEAST_WIDTH = 0.5;

/* They differ in tone, since hatching would hide the names. */
static const CtLegendEntry kinds[] = {
    {"function", .colour = "#f5c27a"},
    {"inlined", .colour = "#fff6dc"},
    {"kernel", .colour = "#6c9bc9"},
};

typedef struct {
    const CtRow *row;
    int depth;
    double start, share; /* of the whole */
    double filled;       /* where its next child starts */
} Frame;

/* The frames that can be seen. `frames` has room for one a row. Gives their number. */
static guint lay_out(const GPtrArray *rows, guint column, double total, double least, bool unfolds,
                     Frame *frames, bool *is_cut)
{
    g_autoptr(GHashTable) frame_of_row = g_hash_table_new(NULL, NULL);
    Frame ground = {.depth = -1};
    guint count = 0;
    for (guint i = 0; i < rows->len; i++) {
        const CtRow *row = rows->pdata[i];
        Frame *parent = row->parent ? g_hash_table_lookup(frame_of_row, row->parent) : &ground;
        double share = row->cells[column].value / total;
        bool is_folded = !unfolds && row->in_kernel && row->parent && row->parent->in_kernel;
        if (!parent || !(share >= least) || is_folded)
            continue;
        if (parent->depth + 1 == DEPTH_LIMIT) {
            *is_cut = true;
            continue;
        }
        frames[count] = (Frame){row, parent->depth + 1, parent->filled, share, parent->filled};
        parent->filled += share;
        g_hash_table_insert(frame_of_row, (void *)row, &frames[count++]);
    }
    return count;
}

static int kind_of(const CtRow *row)
{
    return row->in_kernel ? 2 : row->inlined;
}

/* Cuts off parameters and marks, and passes over the module, which tell less than a procedure's own name. */
static const char *shortened(char *name)
{
    name[ct_name_stem_length(name) ?: strlen(name)] = '\0';
    const char *scope = strpbrk(name, "(<") ? NULL : g_strrstr(name, "::");
    return scope ? scope + strlen("::") : name;
}

static void add_frame(CtSvg *svg, const Frame *frame, CtSvgBox area, bool hangs)
{
    double from_root = frame->depth * FRAME_HEIGHT;
    CtSvgBox box = {area.x + frame->start * area.width,
                    area.y + (hangs ? from_root : area.height - FRAME_HEIGHT - from_root),
                    frame->share * area.width, FRAME_HEIGHT};
    g_autofree char *name = ct_label_to_string(&frame->row->labels[0]);
    g_autofree char *brief = ct_name_brief(name);
    g_autofree char *tip = g_strdup_printf("%s: %.1f%%", name, 100 * frame->share);
    ct_svg_plain_rect(svg, box, kinds[kind_of(frame->row)].colour, tip);
    const char *shown = ct_svg_text_width(brief) > box.width - 2 ? shortened(brief) : brief;
    if (box.width > 2)
        ct_svg_text(svg, (CtSvgPoint){box.x + 1, box.y + CT_SVG_FONT_SIZE - 0.3},
                    (CtSvgFont){.room = box.width - 2}, shown);
}

static void add_frames(CtSvg *svg, const Frame *frames, guint count, bool hangs, const char *label)
{
    int depth = 0;
    bool is_used[G_N_ELEMENTS(kinds)] = {0};
    for (guint i = 0; i < count; i++) {
        depth = MAX(depth, frames[i].depth + 1);
        is_used[kind_of(frames[i].row)] = true;
    }
    CtSvgBox area = ct_svg_take(svg, depth * FRAME_HEIGHT);
    for (guint i = 0; i < count; i++)
        add_frame(svg, &frames[i], area, hangs);
    ct_svg_take(svg, 2);
    ct_plot_add_x_axis(svg, ct_svg_take(svg, 0), (CtScale){0, 100, .label = label});
    CtLegendEntry entries[G_N_ELEMENTS(kinds)];
    size_t used = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (is_used[i])
            entries[used++] = kinds[i];
    ct_svg_legend(svg, CT_SYMBOL_FILL, entries, used);
}

bool ct_figure_flame(const CtTable *table, const CtStyle *style, FILE *out, GError **error)
{
    const CtColumn *column = table->columns->len > 0 ? ct_table_column(table, table->sort_column) : NULL;
    if (column && !ct_column_has_shares(column))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "a flame graph needs a column that adds up, and %s does not. Choose an event with --sort.",
            column->name);
    if (!column || table->rows->len == 0 || !(column->total > 0))
        return ct_fail(error, CT_ERROR_INPUT,
                       "there is nothing to draw: nothing was measured in this selection.");
    bool hangs = table->shape == CT_TABLE_CALLERS_TREE;
    g_autofree char *title = g_strdup_printf("%s by %s", column->name, hangs ? "caller" : "call path");
    g_autoptr(CtSvg) svg = ct_svg_new(title, style);

    g_autoptr(GPtrArray) rows = ct_outline_rows(table, style);
    g_autofree Frame *frames = g_new(Frame, rows->len);
    bool is_cut = false;
    double least = LEAST_WIDTH / ct_svg_take(svg, 0).width;
    guint count =
        lay_out(rows, table->sort_column, column->total, least, hangs || style->unfolds, frames, &is_cut);
    g_autofree char *label = g_strdup_printf("share of %s (%%)", column->name);
    add_frames(svg, frames, count, hangs, label);

    g_autofree char *origin = ct_render_describe_column(column, style);
    g_autoptr(GString) explanation = g_string_new(NULL);
    g_string_printf(explanation, "Each function %s. Frames under %.2g%% are left out",
                    hangs ? "stands above its callers" : "stands on its caller", 100 * least);
    if (is_cut)
        g_string_append_printf(explanation, ", and so are those deeper than %d", DEPTH_LIMIT);
    g_string_append_printf(explanation, ". %s: %s.", column->name, origin);
    ct_svg_write(svg, table, explanation->str, out);
    return true;
}
