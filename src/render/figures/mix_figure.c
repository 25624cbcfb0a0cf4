#include "render/figures/figures.h"

#include "base/brief_name.h"
#include "base/error.h"
#include "render/figures/plot.h"
#include "render/mix.h"

enum {
    BAR_HEIGHT = 10,
    BAR_GAP = 3,
};

static char *name_of(const CtTable *table, const CtRow *row)
{
    if (!row)
        return g_strdup("all");
    if (row->labels[0].type == CT_LABEL_MISSING)
        return g_strdup("in no phase");
    g_autofree char *label = ct_name_brief(row->labels[ct_table_find_heading(table, "label")].text);
    return g_strdup_printf("%d  %s", (int)row->labels[0].integer, label);
}

static void add_heading(CtSvg *svg, const CtTable *table, const CtMix *mix, const CtRow *row,
                        const CtStyle *style)
{
    double instructions = ct_mix_instructions(table, mix, row);
    g_autofree char *name = name_of(table, row);
    g_autofree char *size =
        g_strdup_printf("%s (%.1f%%)", ct_format_number(instructions, style->numbers).text,
                        100 * instructions / ct_mix_instructions(table, mix, NULL));
    CtSvgBox band = ct_svg_take(svg, CT_SVG_LINE_HEIGHT);
    double baseline = band.y + CT_SVG_FONT_SIZE;
    ct_svg_text(svg, (CtSvgPoint){band.x, baseline},
                (CtSvgFont){.room = band.width - ct_svg_text_width(size) - BAR_GAP}, name);
    ct_svg_text(svg, (CtSvgPoint){band.x + band.width, baseline}, (CtSvgFont){CT_ANCHOR_END}, size);
}

/* A NULL row stands for all. */
static void add_bar(CtSvg *svg, const CtTable *table, const CtMix *mix, const CtRow *row,
                    const CtStyle *style)
{
    add_heading(svg, table, mix, row, style);
    CtSvgBox band = ct_svg_take(svg, BAR_HEIGHT + BAR_GAP);
    CtSvgBox box = {band.x, band.y, 0, BAR_HEIGHT};
    for (int part = 0; part < CT_MIX_PARTS; part++) {
        double share = ct_mix_share(table, mix, row, part);
        g_autofree char *tip = g_strdup_printf("%s: %.1f%%", ct_mix_part_name(part), 100 * share);
        box.width = share * band.width;
        if (mix->is_shown[part] && share > 0)
            ct_svg_rect(svg, box, part, tip);
        box.x += box.width;
    }
}

bool ct_figure_mix(const CtTable *table, const CtStyle *style, FILE *out, GError **error)
{
    G_STATIC_ASSERT((int)CT_MIX_PARTS <= (int)CT_SERIES_COUNT);
    CtMix mix;
    if (!ct_mix_find(table, &mix))
        return ct_fail(
            error, CT_ERROR_INPUT,
            "the figure of phases shows their mix, which needs exact counts and all their columns. "
            "'clocktick isa' records those, and 'clocktick timeline --by phase --format svg' draws "
            "the phases of any result.");
    if (!(ct_mix_instructions(table, &mix, NULL) > 0))
        return ct_fail(error, CT_ERROR_INPUT,
                       "there is nothing to draw: no instruction ran in this selection.");
    g_autoptr(CtSvg) svg = ct_svg_new("Instruction mix by phase", style);
    guint shown = 0;
    for (guint r = 0; r < table->rows->len && (!style->top || r < style->top); r++) {
        if (ct_mix_instructions(table, &mix, table->rows->pdata[r]) > 0) {
            add_bar(svg, table, &mix, table->rows->pdata[r], style);
            shown++;
        }
    }
    if (shown != 1)
        add_bar(svg, table, &mix, NULL, style);
    ct_plot_add_x_axis(svg, ct_svg_take(svg, 0), (CtScale){0, 100, .label = "share of instructions (%)"});

    CtLegendEntry entries[CT_MIX_PARTS];
    size_t count = 0;
    for (int part = 0; part < CT_MIX_PARTS; part++)
        if (mix.is_shown[part])
            entries[count++] = (CtLegendEntry){ct_mix_part_name(part), part};
    ct_svg_legend(svg, CT_SYMBOL_FILL, entries, count);
    ct_svg_write(
        svg, table,
        "Above each bar are its instructions, counted exactly and without spin-waiting, and their share "
        "of all.",
        out);
    return true;
}
