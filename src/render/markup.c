#include "render/markup.h"

#include <glib.h>
#include <string.h>

enum {
    /* TeX limits the length of a line of input, and the height of a box. */
    LATEX_CELL_LIMIT = 1500,
    COMMENT_WIDTH = 100,
    UNBROKEN_LIMIT = 16,
    FULL_BLOCK = 0x2588, /* and the next seven are an eighth narrower each */
};

/* One space parts words. More of them are a tree's indentation, which both languages would drop. */
static bool is_indentation(const char *text, const char *at)
{
    return *at == ' ' && (at == text || at[-1] == ' ');
}

static bool is_markdown_syntax(const char *text, const char *at)
{
    if (*at == '_')
        return at == text || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
    if (*at == ':')
        return g_str_has_prefix(at, "://");
    if (*at == '.' && at - text >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0)
        return true;
    bool ends_list_marker = at > text
                                ? strchr(".)", *at) && (size_t)(at - text) == strspn(text, G_CSET_DIGITS)
                                : strchr("-+", *at) != NULL;
    if (ends_list_marker && at[1] == ' ')
        return true;
    return strchr("\\`*[]<>|&~#$", *at) != NULL;
}

void ct_markup_markdown(const char *text, FILE *out)
{
    for (const char *at = text; *at; at++) {
        if (is_indentation(text, at))
            fputs("&nbsp;", out);
        else
            fprintf(out, is_markdown_syntax(text, at) ? "\\%c" : "%c", *at);
    }
}

static const char *latex_symbol(gunichar character)
{
    static const struct {
        gunichar character;
        const char *command;
    } symbols[] = {
        {'#', "\\#"},
        {'$', "\\$"},
        {'%', "\\%"},
        {'&', "\\&"},
        {'_', "\\_"},
        {'{', "\\{"},
        {'}', "\\}"},
        {'\\', "\\textbackslash{}"},
        {'^', "\\textasciicircum{}"},
        {'~', "$\\sim$"},
        {'<', "\\textless{}"},
        {'>', "\\textgreater{}"},
        {'|', "\\textbar{}"},
        {'"', "\\texttt{\\char34}"},
        {'`', "\\`{}"},
        /* At the start of a row, these would be read as options of the line break before it. */
        {'[', "{[}"},
        {'*', "{*}"},
        {u'±', "$\\pm$"},
        {u'×', "$\\times$"},
        {u'·', "$\\cdot$"},
        {u'µ', "$\\mu$"},
        {u'→', "$\\rightarrow$"},
        {u'…', "\\ldots{}"},
        {u'ß', "\\ss{}"},
        {u'æ', "\\ae{}"},
        {u'Æ', "\\AE{}"},
        {u'ø', "\\o{}"},
        {u'Ø', "\\O{}"},
        {u'↳', "$\\hookrightarrow$"},
        {u'│', "\\makebox[.6em][l]{$|$}"},
        {u'├', "\\makebox[.6em][l]{$\\vdash$}"},
        {u'└', "\\makebox[.6em][l]{$\\lfloor$}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (symbols[i].character == character)
            return symbols[i].command;
    return NULL;
}

static bool write_accented(gunichar character, FILE *out)
{
    /* For the combining marks from U+0300 on. */
    static const char accents[] = "`'^~= u.\" rHv";
    gunichar letter, mark;
    if (!g_unichar_decompose(character, &letter, &mark) || letter >= 0x80 || !g_ascii_isalpha(letter))
        return false;
    int accent = mark == 0x327 ? 'c' : mark - 0x300 < strlen(accents) ? accents[mark - 0x300] : ' ';
    if (accent != ' ')
        fprintf(out, "\\%c{%c}", accent, (int)letter);
    return accent != ' ';
}

static void write_latex_character(const char *at, FILE *out)
{
    gunichar character = g_utf8_get_char(at);
    const char *symbol = latex_symbol(character);
    if (symbol)
        fputs(symbol, out);
    else if (character < 0x80)
        fprintf(out, at[1] == *at && strchr("-',", *at) ? "%c{}" : "%c", *at); /* no ligatures */
    else if (character - FULL_BLOCK < 8)
        fprintf(out, "\\rule{%.3fem}{1ex}", 0.05 * (8 - (character - FULL_BLOCK)));
    else if (!write_accented(character, out))
        fprintf(out, "{[}U+%04X]", character);
}

void ct_markup_latex(const char *text, bool may_break, FILE *out)
{
    int written = 0, unbroken = 0;
    const char *at = text;
    for (; *at && written < LATEX_CELL_LIMIT; at = g_utf8_next_char(at), written++) {
        if (is_indentation(text, at))
            fputs("\\hspace*{.45em}", out);
        else
            write_latex_character(at, out);
        unbroken = *at == ' ' ? 0 : unbroken + 1;
        bool ends_part = strchr("_/:,.", *at) && g_ascii_isalpha(at[1]);
        if (may_break && (ends_part || unbroken >= UNBROKEN_LIMIT)) {
            fputs("\\allowbreak{}", out);
            unbroken = 0;
        }
    }
    if (*at)
        fputs("\\ldots{}", out);
}

void ct_markup_latex_comment(const char *text, FILE *out)
{
    int used = 0;
    fputs("% ", out);
    for (const char *at = text; *at; at = g_utf8_next_char(at), used++) {
        if (used >= (*at == ' ' ? COMMENT_WIDTH : LATEX_CELL_LIMIT)) {
            fputs("\n%  ", out);
            used = 0;
        }
        fwrite(at, 1, g_utf8_next_char(at) - at, out);
    }
    fputc('\n', out);
}
