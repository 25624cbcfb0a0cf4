#include "render/json.h"

#include <glib.h>
#include <math.h>

#include "base/text.h"

void ct_json_string(const char *text, FILE *out)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *unwritten = valid;
    fputc('"', out);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        gboolean quoted = character == '"' || character == '\\';
        gboolean opens_tag = character == '<' && (at[1] == '/' || at[1] == '!');
        if (!quoted && !opens_tag && !ct_text_is_control(character))
            continue;
        fwrite(unwritten, 1, at - unwritten, out);
        fprintf(out, quoted ? "\\%c" : "\\u%04x", character);
        unwritten = g_utf8_next_char(at);
    }
    fputs(unwritten, out);
    fputc('"', out);
}

void ct_json_number(double value, FILE *out)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(value))
        fputs("null", out);
    else if (value == round(value) && fabs(value) < 0x1p63)
        fprintf(out, "%lld", llround(value));
    else if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL) == value)
        fputs(text, out);
    else
        fputs(g_ascii_dtostr(text, sizeof text, value), out);
}

void ct_json_strings(const char *const *texts, size_t count, FILE *out)
{
    fputc('[', out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        ct_json_string(texts[i], out);
    }
    fputc(']', out);
}
