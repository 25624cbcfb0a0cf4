#include "render/figures/svg.h"

#include <math.h>

#define INK "#000000"
#define OUTLINE "stroke=\"#222222\" stroke-width=\"0.25\""

static const double POINTS_PER_MILLIMETRE = 72 / 25.4;
static const double THIN = 0.5;
static const double BOLD_WIDENING = 1.1;
static const double LONGEST_NAME = 1.8; /* in a legend, in lines */

enum {
    MARGIN = 2,
    GAP = 3,
    SYMBOL_WIDTH = 14,
    SYMBOL_HEIGHT = 7,
};

struct CtSvg {
    char *title;
    const char *selection;
    GString *body;
    double width, height;
    unsigned filled; /* a bit for each series whose fill is used */
};

static void add_lines(CtSvg *svg, const char *text, bool is_bold)
{
    double room = (svg->width - 2 * MARGIN) / (is_bold ? BOLD_WIDENING : 1);
    g_auto(GStrv) lines = ct_svg_text_wrapped(text, room);
    for (char **line = lines; *line; line++) {
        CtSvgBox band = ct_svg_take(svg, CT_SVG_LINE_HEIGHT);
        ct_svg_text(svg, (CtSvgPoint){band.x, band.y + CT_SVG_FONT_SIZE}, (CtSvgFont){.is_bold = is_bold},
                    *line);
    }
}

CtSvg *ct_svg_new(const char *title, const CtStyle *style)
{
    CtSvg *svg = g_new(CtSvg, 1);
    *svg = (CtSvg){g_strdup(title), style->selection, g_string_new(NULL),
                   style->figure_width * POINTS_PER_MILLIMETRE, MARGIN};
    add_lines(svg, title, true);
    ct_svg_take(svg, GAP);
    return svg;
}

void ct_svg_free(CtSvg *svg)
{
    g_free(svg->title);
    g_string_free(svg->body, true);
    g_free(svg);
}

CtSvgBox ct_svg_take(CtSvg *svg, double height)
{
    CtSvgBox band = {MARGIN, svg->height, svg->width - 2 * MARGIN, height};
    svg->height += height;
    return band;
}

void ct_svg_text(CtSvg *svg, CtSvgPoint at, CtSvgFont font, const char *text)
{
    static const char *const anchors[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};
    g_autofree char *fitted = ct_svg_text_fitted(text, font.room != 0 ? font.room : INFINITY);
    if (!*fitted)
        return;
    g_string_append_printf(svg->body, "<text x=\"%.2f\" y=\"%.2f\"%s%s", at.x, at.y, anchors[font.anchor],
                           font.is_bold ? " font-weight=\"bold\"" : "");
    if (font.angle != 0)
        g_string_append_printf(svg->body, " transform=\"rotate(%.2f %.2f %.2f)\"", -font.angle, at.x, at.y);
    g_string_append_c(svg->body, '>');
    ct_svg_append_escaped(svg->body, fitted);
    g_string_append(svg->body, "</text>\n");
}

static void end_shape(CtSvg *svg, const char *element, const char *tip)
{
    if (!tip) {
        g_string_append(svg->body, "/>\n");
        return;
    }
    g_string_append(svg->body, "><title>");
    ct_svg_append_escaped(svg->body, tip);
    g_string_append_printf(svg->body, "</title></%s>\n", element);
}

/* Leaves the path's data open. */
static void start_path(CtSvg *svg, const CtSvgPoint *points, size_t count)
{
    g_string_append(svg->body, "<path d=\"");
    bool is_joined = false;
    for (const CtSvgPoint *point = points; point < points + count; point++) {
        bool exists = isfinite(point->x) && isfinite(point->y);
        if (exists)
            g_string_append_printf(svg->body, "%c%.2f %.2f", is_joined ? 'L' : 'M', point->x, point->y);
        is_joined = exists;
    }
}

void ct_svg_polyline(CtSvg *svg, const CtSvgPoint *points, size_t count, CtSvgPen pen)
{
    start_path(svg, points, count);
    g_string_append_printf(svg->body, "\" fill=\"none\" stroke=\"%s\" stroke-width=\"%g\"", pen.colour ?: INK,
                           pen.width > 0 ? pen.width : THIN);
    if (pen.dashes)
        g_string_append_printf(svg->body, " stroke-dasharray=\"%s\"", pen.dashes);
    end_shape(svg, "path", NULL);
}

void ct_svg_line(CtSvg *svg, CtSvgPoint from, CtSvgPoint to, CtSvgPen pen)
{
    ct_svg_polyline(svg, (CtSvgPoint[]){from, to}, 2, pen);
}

CtSvgPen ct_svg_series_pen(int series)
{
    CtSeriesLook look = ct_series_look(series);
    return (CtSvgPen){look.ink, 0.9, look.dashes};
}

static void add_fill(CtSvg *svg, int series)
{
    CtSeriesLook look = ct_series_look(series);
    if (look.hatch) {
        svg->filled |= 1U << series;
        g_string_append_printf(svg->body, " fill=\"url(#series-%d)\" " OUTLINE, series);
    } else {
        g_string_append_printf(svg->body, " fill=\"%s\" " OUTLINE, look.colour);
    }
}

void ct_svg_polygon(CtSvg *svg, const CtSvgPoint *points, size_t count, int series, const char *tip)
{
    start_path(svg, points, count);
    g_string_append(svg->body, "Z\"");
    add_fill(svg, series);
    end_shape(svg, "path", tip);
}

static void start_rect(CtSvg *svg, CtSvgBox box)
{
    g_string_append_printf(svg->body, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"", box.x,
                           box.y, box.width, box.height);
}

void ct_svg_rect(CtSvg *svg, CtSvgBox box, int series, const char *tip)
{
    start_rect(svg, box);
    add_fill(svg, series);
    end_shape(svg, "rect", tip);
}

void ct_svg_plain_rect(CtSvg *svg, CtSvgBox box, const char *colour, const char *tip)
{
    start_rect(svg, box);
    g_string_append_printf(svg->body, " fill=\"%s\" " OUTLINE, colour);
    end_shape(svg, "rect", tip);
}

void ct_svg_marker(CtSvg *svg, CtSvgPoint centre, double radius, int series, const char *tip)
{
    CtSeriesLook look = ct_series_look(series);
    g_string_append_printf(svg->body,
                           "<path d=\"%s\" transform=\"translate(%.2f %.2f) scale(%.2f)\" fill=\"%s\" "
                           "stroke=\"" INK "\" stroke-width=\"%.3f\"",
                           look.marker, centre.x, centre.y, radius, look.colour, THIN / radius);
    end_shape(svg, "path", tip);
}

static void add_symbol(CtSvg *svg, CtLegendSymbol symbol, const CtLegendEntry *entry, CtSvgBox box)
{
    double middle = box.y + box.height / 2;
    if (symbol == CT_SYMBOL_MARKER)
        ct_svg_marker(svg, (CtSvgPoint){box.x + box.width / 2, middle}, 2.5, entry->series, NULL);
    else if (symbol == CT_SYMBOL_LINE)
        ct_svg_line(svg, (CtSvgPoint){box.x, middle}, (CtSvgPoint){box.x + box.width, middle},
                    ct_svg_series_pen(entry->series));
    else if (entry->colour)
        ct_svg_plain_rect(svg, box, entry->colour, NULL);
    else
        ct_svg_rect(svg, box, entry->series, NULL);
}

void ct_svg_legend(CtSvg *svg, CtLegendSymbol symbol, const CtLegendEntry *entries, size_t count)
{
    CtSvgBox band = ct_svg_take(svg, GAP);
    double widest = 0;
    for (size_t i = 0; i < count; i++)
        widest = MAX(widest, ct_svg_text_width(entries[i].name));
    size_t columns = MAX(band.width / (SYMBOL_WIDTH + widest + 2 * GAP), 1);
    double step = band.width / columns;
    for (size_t i = 0; i < count; i++) {
        double room = step - SYMBOL_WIDTH - GAP;
        g_autofree char *name = ct_svg_text_fitted(entries[i].name, LONGEST_NAME * room);
        g_auto(GStrv) lines = ct_svg_text_wrapped(name, room);
        if (i % columns == 0)
            band = ct_svg_take(svg, CT_SVG_LINE_HEIGHT + 1);
        CtSvgBox box = {band.x + i % columns * step, band.y + 1, SYMBOL_WIDTH, SYMBOL_HEIGHT};
        add_symbol(svg, symbol, &entries[i], box);
        /* Only in a single column can a name need several lines. */
        for (char **line = lines; *line; line++) {
            double top = line == lines ? band.y : ct_svg_take(svg, CT_SVG_LINE_HEIGHT).y;
            ct_svg_text(svg, (CtSvgPoint){box.x + SYMBOL_WIDTH + GAP, top + CT_SVG_FONT_SIZE}, (CtSvgFont){0},
                        *line);
        }
    }
}

void ct_svg_paragraph(CtSvg *svg, const char *text)
{
    add_lines(svg, text, false);
}

static void add_caption(CtSvg *svg, const CtTable *table, const char *explanation)
{
    ct_svg_take(svg, GAP);
    g_string_append(svg->body, "<g id=\"caption\" fill=\"#444444\">\n");
    ct_svg_paragraph(svg, explanation);
    g_autofree char *selection = g_strconcat("Selection:", svg->selection, NULL);
    if (svg->selection)
        ct_svg_paragraph(svg, selection);
    for (guint i = 0; i < table->title->len; i++)
        ct_svg_paragraph(svg, table->title->pdata[i]);
    for (guint i = 0; i < table->partial->len; i++)
        ct_svg_paragraph(svg, table->partial->pdata[i]);
    g_string_append(svg->body, "</g>\n");
}

static void add_patterns(const CtSvg *svg, GString *xml)
{
    for (int series = 0; series < CT_SERIES_COUNT; series++) {
        CtSeriesLook look = ct_series_look(series);
        if (svg->filled & 1U << series)
            g_string_append_printf(
                xml,
                "<pattern id=\"series-%d\" width=\"%d\" height=\"%d\" patternUnits=\"userSpaceOnUse\">"
                "<rect x=\"-1\" y=\"-1\" width=\"%d\" height=\"%d\" fill=\"%s\"/>"
                "<path d=\"%s\" stroke=\"%s\" stroke-width=\"0.45\"/></pattern>\n",
                series, CT_HATCH_TILE, CT_HATCH_TILE, CT_HATCH_TILE + 2, CT_HATCH_TILE + 2, look.colour,
                look.hatch, look.is_dark ? "#ffffff" : "#333333");
    }
}

void ct_svg_write(CtSvg *svg, const CtTable *table, const char *explanation, FILE *out)
{
    add_caption(svg, table, explanation);
    double height = svg->height + MARGIN;
    g_autoptr(GString) head = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    g_string_append_printf(
        head,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.1fmm\" height=\"%.1fmm\" "
        "viewBox=\"0 0 %.2f %.2f\" font-size=\"%d\" "
        "font-family=\"Helvetica, Arial, 'Liberation Sans', 'Nimbus Sans', FreeSans, sans-serif\">\n<title>",
        svg->width / POINTS_PER_MILLIMETRE, height / POINTS_PER_MILLIMETRE, svg->width, height,
        CT_SVG_FONT_SIZE);
    ct_svg_append_escaped(head, svg->title);
    g_string_append(head, "</title>\n<desc>");
    for (guint i = 0; i < table->notes->len; i++) {
        ct_svg_append_escaped(head, table->notes->pdata[i]);
        g_string_append_c(head, '\n');
    }
    g_string_append(head, "</desc>\n<defs>\n");
    add_patterns(svg, head);
    fprintf(out, "%s</defs>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n%s</svg>\n",
            head->str, svg->body->str);
}
