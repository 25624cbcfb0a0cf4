#include "render/figures/lettering.h"

#include <string.h>

#include "base/text.h"

enum {
    LEAST_KEPT = 3,
    START_KEPT = 14,
};

/* The widest of each group, in Helvetica and its substitutes. */
static double character_width(gunichar character)
{
    double ems = 0.56;
    if (character >= 0x80)
        ems = g_unichar_iszerowidth(character) ? 0 : g_unichar_islower(character) ? 0.65 : 1;
    else if (strchr(" !',./:;I[\\]fijlt|", (int)character))
        ems = 0.28;
    else if (strchr("()-r{}\"*`", (int)character))
        ems = 0.35;
    else if (strchr("%@MWmw", (int)character))
        ems = 0.92;
    else if (g_ascii_isupper(character))
        ems = 0.73;
    return ems * CT_SVG_FONT_SIZE;
}

double ct_svg_text_width(const char *text)
{
    g_autofree char *printable = ct_text_printable(text);
    double width = 0;
    for (const char *at = printable; *at; at = g_utf8_next_char(at))
        width += character_width(g_utf8_get_char(at));
    return width;
}

char *ct_svg_text_fitted(const char *text, double room)
{
    g_autofree char *printable = ct_text_printable(text);
    if (ct_svg_text_width(printable) <= room)
        return g_steal_pointer(&printable);
    /* Names that share a module differ at their end, so that shares any room beyond the first word or two. */
    const char *start = printable;
    const char *end = printable + strlen(printable);
    int kept = 0;
    for (room -= ct_svg_text_width("…");; kept++) {
        bool is_from_start = kept < START_KEPT || kept % 3 == 1;
        const char *next = is_from_start ? start : g_utf8_prev_char(end);
        room -= character_width(g_utf8_get_char(next));
        if (room < 0)
            break;
        if (is_from_start)
            start = g_utf8_next_char(start);
        else
            end = next;
    }
    return kept < LEAST_KEPT ? g_strdup("")
                             : g_strdup_printf("%.*s…%s", (int)(start - printable), printable, end);
}

char **ct_svg_text_wrapped(const char *text, double room)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) line = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        g_autofree char *fitted = ct_svg_text_fitted(*word, room);
        if (ct_svg_text_width(line->str) + ct_svg_text_width(fitted) > room) {
            g_strv_builder_add(lines, g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
        g_string_append_printf(line, "%s ", fitted);
    }
    g_strv_builder_add(lines, g_strchomp(line->str));
    return g_strv_builder_end(lines);
}

void ct_svg_append_escaped(GString *xml, const char *text)
{
    g_autofree char *printable = ct_text_printable(text);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    for (const char *at = escaped; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool is_allowed_in_xml = character != 0xfffe && character != 0xffff;
        g_string_append_unichar(xml, is_allowed_in_xml ? character : 0xfffd);
    }
}
