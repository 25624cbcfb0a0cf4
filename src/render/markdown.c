/* Inline text is first reduced to plain words, with a control character on each side of what is bold. Those
 * take no room when lines are filled, and become escape codes last. */
#include "render/markdown.h"

#include <glib.h>

#include "base/text.h"

#define BOLD "\001"
#define PLAIN "\002"
#define ESCAPED_BAR "\003"

enum {
    COLUMN_GAP = 2,
    NARROWEST_COLUMN = 12,
};

typedef struct {
    char **lines;
    guint next;
    const CtStyle *style;
    FILE *out;
} Reader;

static gboolean replace_span(const GMatchInfo *match, GString *out, void *style);

static char *reduce(const char *text, const CtStyle *style)
{
    g_autoptr(GRegex) spans = g_regex_new("`(?<code>[^`]+)`"
                                          "|(?<image>!)?\\[(?<label>[^]]+)\\]\\((?<target>[^) ]+)\\)"
                                          "|(?<![\\w*])(?<stars>\\*\\*?)(?<stress>[^* ][^*]*)\\k<stars>"
                                          "|\\\\(?<escaped>[[:punct:]])",
                                          0, 0, NULL);
    return g_regex_replace_eval(spans, text, -1, 0, 0, replace_span, (void *)style, NULL);
}

/* NULL if that part took no text. */
static char *fetch(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static void append_link(const char *label, const char *target, const CtStyle *style, GString *out)
{
    g_autofree char *text = reduce(label, style);
    g_string_append(out, text);
    g_autofree char *name = g_path_get_basename(target);
    const char *suffix = strstr(name, ".md");
    if (strstr(target, "://"))
        g_string_append_printf(out, " (%s)", target);
    else if (suffix && g_ascii_islower(*name)) /* README.md and its like are not topics */
        g_string_append_printf(out, " (help %.*s)", (int)(suffix - name), name);
}

static gboolean replace_span(const GMatchInfo *match, GString *out, void *style)
{
    g_autofree char *code = fetch(match, "code");
    g_autofree char *image = fetch(match, "image");
    g_autofree char *label = fetch(match, "label");
    g_autofree char *target = fetch(match, "target");
    g_autofree char *stress = fetch(match, "stress");
    g_autofree char *escaped = fetch(match, "escaped");
    g_autofree char *stressed = stress ? reduce(stress, style) : NULL;
    if (code)
        g_string_append_printf(out, ((const CtStyle *)style)->colour ? BOLD "%s" PLAIN : "`%s`", code);
    else if (stressed)
        g_string_append_printf(out, BOLD "%s" PLAIN, stressed);
    else if (escaped)
        g_string_append(out, escaped);
    else if (!image)
        append_link(label, target, style, out);
    return FALSE;
}

static size_t width_of(const char *text)
{
    size_t width = ct_text_width(text);
    for (; (text = strpbrk(text, BOLD PLAIN)); text++)
        width--;
    return width;
}

/* Each line ends its own bold, so that it can stand beside another column's. There is at least one. */
static GStrv fill(const char *text, size_t width)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) line = g_string_new(NULL);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    bool is_bold = false;
    for (char **word = words; *word; word++) {
        size_t used = width_of(line->str);
        if (used > 0 && used + 1 + width_of(*word) > width) {
            g_strv_builder_add(lines, g_string_append(line, is_bold ? PLAIN : "")->str);
            g_string_assign(line, is_bold ? BOLD : "");
        } else if (used > 0) {
            g_string_append_c(line, ' ');
        }
        g_string_append(line, *word);
        for (const char *mark = *word; (mark = strpbrk(mark, BOLD PLAIN)); mark++)
            is_bold = *mark == *BOLD;
    }
    g_strv_builder_add(lines, line->str);
    return g_strv_builder_end(lines);
}

static void print_line(const Reader *reader, const char *lead, const char *text)
{
    fputs(lead, reader->out);
    for (; *text; text++) {
        if (*text != *BOLD && *text != *PLAIN)
            fputc(*text, reader->out);
        else if (reader->style->colour)
            fputs(*text == *BOLD ? "\033[1m" : "\033[0m", reader->out);
    }
    fputc('\n', reader->out);
}

static void print_filled(const Reader *reader, const char *lead, const char *text)
{
    g_autofree char *indent = g_strnfill(strlen(lead), ' ');
    g_auto(GStrv) lines = fill(text, reader->style->width - strlen(lead));
    for (char **line = lines; *line; line++)
        print_line(reader, line == lines ? lead : indent, *line);
}

static void print_rule(const Reader *reader, char character, size_t width)
{
    g_autofree char *rule = g_strnfill(MIN(width, reader->style->width), character);
    print_line(reader, "", rule);
}

static void print_heading(Reader *reader)
{
    const char *line = reader->lines[reader->next++];
    size_t level = strspn(line, "#");
    g_autofree char *text = reduce(line + level + strspn(line + level, " "), &(CtStyle){0});
    g_autofree char *bold = g_strconcat(BOLD, text, PLAIN, NULL);
    print_filled(reader, "", bold);
    if (level <= 2)
        print_rule(reader, level == 1 ? '=' : '-', width_of(text));
}

/* The length of a list item's "- " or "1. ", with any spaces before it; otherwise 0. */
static size_t bullet_length(const char *line)
{
    size_t spaces = strspn(line, " "), digits = strspn(line + spaces, G_CSET_DIGITS);
    const char *mark = line + spaces + digits;
    bool is_mark = digits ? *mark == '.' : *mark == '-' || *mark == '*';
    return is_mark && mark[1] == ' ' ? spaces + digits + 2 : 0;
}

static bool continues_paragraph(const char *line, bool in_list)
{
    if (!line || !*line)
        return false;
    if (*line == '|' || *line == '#' || g_str_has_prefix(line, "```"))
        return false;
    /* Only a 1 starts a numbered list in the middle of a paragraph. */
    bool may_start_item = in_list || !g_ascii_isdigit(*line) || *line == '1';
    return !(may_start_item && bullet_length(line));
}

static void print_paragraph(Reader *reader)
{
    const char *first = reader->lines[reader->next++];
    g_autofree char *lead = g_strndup(first, bullet_length(first) ?: strspn(first, " "));
    g_autoptr(GString) joined = g_string_new(first + strlen(lead));
    for (; continues_paragraph(reader->lines[reader->next], *lead); reader->next++)
        g_string_append_printf(joined, " %s", g_strchug(reader->lines[reader->next]));
    g_autofree char *text = reduce(joined->str, reader->style);
    if (*text)
        print_filled(reader, lead, text);
    else if (reader->lines[reader->next]) /* it was a picture, and needs no blank line */
        reader->next++;
}

static void print_fenced_code(Reader *reader)
{
    for (const char *line; (line = reader->lines[++reader->next]);) {
        if (g_str_has_prefix(line, "```")) {
            reader->next++;
            return;
        }
        print_line(reader, *line ? "    " : "", line);
    }
}

static GStrv read_cells(const char *line, guint count, bool is_heading, const CtStyle *style)
{
    g_autoptr(GString) marked = g_string_new(line + 1);
    g_string_replace(marked, "\\|", ESCAPED_BAR, 0);
    g_auto(GStrv) parts = g_strsplit(marked->str, "|", -1);
    guint given = g_strv_length(parts);
    count = count ?: MAX(given, 2) - 1;
    GStrv cells = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++) {
        g_autofree char *text = reduce(i < given ? g_strdelimit(g_strstrip(parts[i]), ESCAPED_BAR, '|') : "",
                                       is_heading ? &(CtStyle){0} : style);
        cells[i] = is_heading && *text ? g_strconcat(BOLD, text, PLAIN, NULL) : g_strdup(text);
    }
    return cells;
}

static size_t longest_word(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    size_t longest = 0;
    for (char **word = words; *word; word++)
        longest = MAX(longest, width_of(*word));
    return longest;
}

/* Narrows the widest columns until the table fits. NULL if that would break words. */
static size_t *choose_widths(const GPtrArray *rows, guint count, size_t room)
{
    g_autofree size_t *widths = g_new0(size_t, count);
    g_autofree size_t *least = g_new0(size_t, count);
    size_t total = (size_t)COLUMN_GAP * (count - 1);
    for (guint i = 0; i < count; i++) {
        for (guint r = 0; r < rows->len; r++) {
            widths[i] = MAX(widths[i], width_of(((GStrv)rows->pdata[r])[i]));
            least[i] = MAX(least[i], longest_word(((GStrv)rows->pdata[r])[i]));
        }
        total += widths[i];
    }
    for (; total > room; total--) {
        size_t *widest = NULL;
        for (guint i = 0; i < count; i++)
            if (widths[i] > MAX(least[i], NARROWEST_COLUMN) && (!widest || widths[i] > *widest))
                widest = &widths[i];
        if (!widest)
            return NULL;
        (*widest)--;
    }
    return g_steal_pointer(&widths);
}

static void print_row(const Reader *reader, GStrv cells, const size_t *widths)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    guint height = 0;
    for (guint i = 0; cells[i]; i++) {
        g_ptr_array_add(columns, fill(cells[i], widths[i]));
        height = MAX(height, g_strv_length(columns->pdata[i]));
    }
    for (guint l = 0; l < height; l++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint i = 0; cells[i]; i++) {
            const char *part = l < g_strv_length(columns->pdata[i]) ? ((GStrv)columns->pdata[i])[l] : "";
            g_string_append_printf(line, "%s%*s", part, (int)(widths[i] + COLUMN_GAP - width_of(part)), "");
        }
        print_line(reader, "", g_strchomp(line->str));
    }
}

/* For a table that is too wide: each cell on lines of its own, after its heading. */
static void print_record(const Reader *reader, GStrv headings, GStrv cells)
{
    for (guint i = 0; cells[i]; i++) {
        g_autofree char *text = g_strconcat(headings[i], *headings[i] ? ": " : "", cells[i], NULL);
        if (*cells[i])
            print_filled(reader, i == 0 ? "- " : "  ", text);
    }
}

static void print_table(Reader *reader)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_ptr_array_add(rows, read_cells(reader->lines[reader->next++], 0, true, reader->style));
    guint count = g_strv_length(rows->pdata[0]);
    for (const char *line; (line = reader->lines[reader->next]) && *line == '|'; reader->next++)
        if (rows->len > 1 || line[strspn(line, "|-: ")])
            g_ptr_array_add(rows, read_cells(line, count, false, reader->style));
    g_autofree size_t *widths = choose_widths(rows, count, reader->style->width);
    if (widths) {
        print_row(reader, rows->pdata[0], widths);
        g_auto(GStrv) rules = g_new0(char *, count + 1);
        for (guint i = 0; i < count; i++)
            rules[i] = g_strnfill(widths[i], '-');
        print_row(reader, rules, widths);
    }
    for (guint r = 1; r < rows->len; r++) {
        if (widths)
            print_row(reader, rows->pdata[r], widths);
        else
            print_record(reader, rows->pdata[0], rows->pdata[r]);
    }
}

void ct_render_markdown(const char *text, const CtStyle *style, FILE *out)
{
    g_autofree char *trimmed = g_strchomp(g_utf8_make_valid(text, -1));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    Reader reader = {lines, 0, style, out};
    for (const char *line; (line = lines[reader.next]);) {
        if (!*line || g_str_has_prefix(line, "    "))
            print_line(&reader, "", lines[reader.next++]);
        else if (*line == '#')
            print_heading(&reader);
        else if (*line == '|')
            print_table(&reader);
        else if (g_str_has_prefix(line, "```"))
            print_fenced_code(&reader);
        else
            print_paragraph(&reader);
    }
}
