#include "events/analyses/sections.h"

#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "formula/formula.h"

enum {
    MOST_SECTIONS = 500,
    MOST_LINES = 10000,
    LONGEST_VALUE = 8192,
    LONGEST_EACH_VALUE = 64,
};

typedef struct {
    GPtrArray *sections;
    guint lines;
} Expansion;

bool ct_fail_at_line(GError **error, unsigned number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return ct_fail(error, CT_ERROR_INPUT, "line %u: %s", number, problem);
}

GStrv ct_split_words(const char *text)
{
    GStrv words = g_strsplit_set(text, " \t", -1);
    char **kept = words;
    for (char **word = words; *word; word++) {
        if (**word)
            *kept++ = *word;
        else
            g_free(*word);
    }
    *kept = NULL;
    return words;
}

static void line_free(void *data)
{
    CtIniLine *line = data;
    g_free(line->key);
    g_free(line->words);
    g_free(line->value);
    g_free(line);
}

static void section_free(CtIniSection *section)
{
    g_free(section->name);
    g_ptr_array_unref(section->lines);
    g_free(section);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtIniSection, section_free)

static void release_section(void *section)
{
    section_free(section);
}

/* Takes `name`. */
static CtIniSection *section_new(unsigned number, char *name)
{
    return g_memdup2(&(CtIniSection){number, name, g_ptr_array_new_with_free_func(line_free)},
                     sizeof(CtIniSection));
}

static bool add_line(CtIniSection *section, unsigned number, const char *text, GError **error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return ct_fail_at_line(error, number,
                               "'%.60s' is neither a [section] nor KEY = VALUE. To continue a line, indent "
                               "the next.",
                               text);
    if (strchr("<>!", equals[-1]) || equals[1] == '=')
        return ct_fail_at_line(error, number, "a condition compares only with '>' and '<'.");
    size_t length = strcspn(text, " \t=");
    CtIniLine line = {number, g_strndup(text, length),
                      g_strstrip(g_strndup(text + length, equals - text - length)),
                      g_strstrip(g_strdup(equals + 1))};
    g_ptr_array_add(section->lines, g_memdup2(&line, sizeof line));
    return true;
}

static bool take_line(GPtrArray *sections, unsigned number, char *text, GError **error)
{
    bool is_indented = *text == ' ' || *text == '\t';
    g_strstrip(text);
    CtIniSection *section = sections->len ? sections->pdata[sections->len - 1] : NULL;
    CtIniLine *last = section && section->lines->len ? section->lines->pdata[section->lines->len - 1] : NULL;
    if (!*text || *text == '#' || *text == ';')
        return true;
    if (strlen(text) + (is_indented && last ? strlen(last->value) : 0) > LONGEST_VALUE)
        return ct_fail_at_line(error, number, "it is longer than %d characters.", LONGEST_VALUE);
    if (is_indented && last) {
        g_autofree char *start = last->value;
        last->value = g_strconcat(start, *start ? " " : "", text, NULL);
    } else if (*text == '[') {
        if (!g_str_has_suffix(text, "]"))
            return ct_fail_at_line(error, number, "a section's name must end with ']'.");
        g_ptr_array_add(sections, section_new(number, g_strstrip(g_strndup(text + 1, strlen(text) - 2))));
    } else if (!section) {
        return ct_fail_at_line(error, number, "the file must start with a section, such as [analysis].");
    } else {
        return add_line(section, number, text, error);
    }
    return true;
}

/* Replaces each "$(ARITHMETIC)" by its value, once it holds no variable. */
static void work_out(GString *text)
{
    for (char *open = text->str; (open = strstr(open, "$("));) {
        gssize at = open - text->str;
        size_t length = strcspn(open + 2, ")");
        g_autofree char *inside = g_strndup(open + 2, length);
        g_autoptr(CtFormula) formula = open[2 + length] ? ct_formula_parse(inside, NULL, NULL) : NULL;
        if (formula && ct_formula_input_count(formula) == 0) {
            char number[G_ASCII_DTOSTR_BUF_SIZE];
            g_string_erase(text, at, (gssize)(length + strlen("$()")));
            g_string_insert(text, at,
                            g_ascii_dtostr(number, sizeof number, ct_formula_evaluate(formula, NULL)));
        }
        open = text->str + at + 1;
    }
}

static char *substitute(const char *text, const char *variable, const char *value)
{
    GString *result = g_string_new(text);
    g_string_replace(result, variable, value, 0);
    work_out(result);
    return g_string_free(result, FALSE);
}

static CtIniSection *instance_of(const CtIniSection *section, const CtIniLine *each, const char *value)
{
    g_autofree char *variable = g_strconcat("$", each->words, NULL);
    CtIniSection *copy = section_new(section->number, substitute(section->name, variable, value));
    for (guint i = 0; i < section->lines->len; i++) {
        const CtIniLine *line = section->lines->pdata[i];
        if (line == each)
            continue;
        CtIniLine changed = {line->number, g_strdup(line->key), substitute(line->words, variable, value),
                             substitute(line->value, variable, value)};
        g_ptr_array_add(copy->lines, g_memdup2(&changed, sizeof changed));
    }
    return copy;
}

static const CtIniLine *first_each(const CtIniSection *section)
{
    for (guint i = 0; i < section->lines->len; i++)
        if (g_str_equal(((const CtIniLine *)section->lines->pdata[i])->key, "each"))
            return section->lines->pdata[i];
    return NULL;
}

/* Takes `taken`. Each level uses up its variable, so there are at most 26. */
static bool expand(Expansion *expansion, CtIniSection *taken, uint32_t used_letters, GError **error)
{
    g_autoptr(CtIniSection) section = taken;
    const CtIniLine *each = first_each(section);
    expansion->lines += section->lines->len;
    if (expansion->sections->len == MOST_SECTIONS || expansion->lines > MOST_LINES)
        return ct_fail_at_line(error, section->number, "an analysis may come to %d sections and %d lines.",
                               MOST_SECTIONS, MOST_LINES);
    for (guint i = 0; i < section->lines->len; i++) {
        const CtIniLine *line = section->lines->pdata[i];
        if (strlen(line->words) + strlen(line->value) > LONGEST_VALUE)
            return ct_fail_at_line(error, line->number, "'each' makes it longer than %d characters.",
                                   LONGEST_VALUE);
    }
    if (!each) {
        g_ptr_array_add(expansion->sections, g_steal_pointer(&section));
        return true;
    }
    uint32_t letter = g_ascii_isupper(*each->words) && !each->words[1] ? 1U << (*each->words - 'A') : 0;
    if (!letter || (letter & used_letters) || !*each->value || strchr(each->value, '$'))
        return ct_fail_at_line(error, each->number,
                               "'each' takes a capital letter of its own and plain values, as in "
                               "'each N = 1 2 3'.");
    g_auto(GStrv) values = ct_split_words(each->value);
    for (char **value = values; *value; value++) {
        if (strlen(*value) > LONGEST_EACH_VALUE)
            return ct_fail_at_line(error, each->number, "a value is over %d characters.", LONGEST_EACH_VALUE);
        if (!expand(expansion, instance_of(section, each, *value), used_letters | letter, error))
            return false;
    }
    return true;
}

GPtrArray *ct_sections_parse(const char *text, GError **error)
{
    text = ct_text_after_mark(text);
    g_auto(GStrv) lines = g_strsplit(text, strchr(text, '\n') ? "\n" : "\r", -1);
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(release_section);
    for (unsigned i = 0; lines[i]; i++)
        if (!take_line(written, i + 1, lines[i], error))
            return NULL;
    g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(release_section);
    Expansion expansion = {sections};
    while (written->len > 0)
        if (!expand(&expansion, g_ptr_array_steal_index(written, 0), 0, error))
            return NULL;
    return g_steal_pointer(&sections);
}
