#include "base/text.h"

/* The length of the printable ASCII at its start. Most texts hold nothing else. */
static size_t plain_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
}

bool ct_text_is_control(gunichar character)
{
    /* Unicode's Bidi_Control property, and between its ranges the line and paragraph separators. */
    bool is_mark = character == 0x061c || character == 0x200e || character == 0x200f;
    bool is_separator_or_embedding = character >= 0x2028 && character <= 0x202e;
    bool is_isolate = character >= 0x2066 && character <= 0x2069;
    return g_unichar_iscntrl(character) || is_mark || is_separator_or_embedding || is_isolate;
}

static char *printable(const char *text, bool keep_line_breaks)
{
    if (!text[plain_length(text)])
        return g_strdup(text);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new_len(text, plain_length(text));
    for (const char *at = valid + out->len; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (ct_text_is_control(character) && !(keep_line_breaks && character == '\n'))
            g_string_append_printf(out, character > 0xff ? "\\u%04x" : "\\x%02x", character);
        else
            g_string_append_unichar(out, character);
    }
    return g_string_free(out, FALSE);
}

char *ct_text_printable(const char *text)
{
    return printable(text, false);
}

char *ct_text_printable_lines(const char *text)
{
    return printable(text, true);
}

const char *ct_text_after_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return g_str_has_prefix(text, mark) ? text + strlen(mark) : text;
}

bool ct_text_matches(const char *pattern, const char *text)
{
    if (!strpbrk(pattern, "*?"))
        return g_str_equal(pattern, text);
    g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1);
    g_autofree char *valid_text = g_utf8_make_valid(text, -1);
    return g_pattern_match_simple(valid_pattern, valid_text);
}

size_t ct_text_width(const char *printable)
{
    size_t width = plain_length(printable);
    for (const char *at = printable + width; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

char *ct_text_shell_word(const char *text)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./:,@%";
    return *text && strspn(text, plain) == strlen(text) ? g_strdup(text) : g_shell_quote(text);
}

char *ct_text_list(const GPtrArray *names, guint most)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, most); i++)
        g_string_append_printf(text, "%s%s",
                               i == 0                ? ""
                               : i + 1 == names->len ? " and "
                                                     : ", ",
                               (const char *)names->pdata[i]);
    if (names->len > most)
        g_string_append_printf(text, " and %u more", names->len - most);
    return g_string_free(text, FALSE);
}
