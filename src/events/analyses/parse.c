/* Gives the sections of an analysis's file their meaning, and finds whatever is wrong on every CPU. */
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "events/analyses/analysis.h"
#include "events/analyses/sections.h"
#include "events/syntax/syntax.h"
#include "formula/formula.h"

extern const char ct_data_analysis_common[];

typedef struct {
    CtAnalysis *analysis;
    GHashTable *cpu_groups; /* the patterns, as one text, by the group's name */
    GPtrArray *sections;    /* of the text being read */
    GError **error;
} Parser;

static void choice_free(void *data)
{
    CtChoice *choice = data;
    g_strfreev(choice->cpus);
    g_free(choice->text);
    g_free(choice->caveat);
    g_free(choice);
}

static void quantity_free(void *data)
{
    CtQuantity *quantity = data;
    g_free(quantity->name);
    g_free(quantity->description);
    g_free(quantity->unit);
    g_free(quantity->unless);
    g_free(quantity->needs);
    g_ptr_array_unref(quantity->choices);
    g_free(quantity);
}

static void sentence_free(void *data)
{
    CtSentence *sentence = data;
    g_free(sentence->condition);
    g_strfreev(sentence->pieces);
    g_free(sentence);
}

void ct_analysis_free(CtAnalysis *analysis)
{
    g_free(analysis->name);
    g_free(analysis->path);
    g_free(analysis->summary);
    g_free(analysis->advice);
    g_free(analysis->by);
    g_free(analysis->show);
    g_ptr_array_unref(analysis->quantities);
    g_ptr_array_unref(analysis->sentences);
    g_free(analysis);
}

/* The key's index among `keys`, or -1 with an error. Only the first `with_words` may have words after them.
 */
static int find_key(const Parser *parser, const CtIniLine *line, const char *const *keys, int with_words)
{
    for (int i = 0; keys[i]; i++) {
        if (!g_str_equal(keys[i], line->key))
            continue;
        if (*line->value && (!*line->words || i < with_words))
            return i;
        ct_fail_at_line(parser->error, line->number,
                        *line->value ? "'%s' takes nothing before its '='." : "'%s' has no value.",
                        line->key);
        return -1;
    }
    g_autofree char *sentence = ct_suggest(line->key, keys);
    g_autofree char *list = g_strjoinv(", ", (char **)keys);
    ct_fail_at_line(parser->error, line->number, "this section has no key '%s'.%s Its keys are %s.",
                    line->key, sentence, list);
    return -1;
}

static bool set_text(const Parser *parser, const CtIniLine *line, char **text)
{
    if (*text)
        return ct_fail_at_line(parser->error, line->number, "'%s' is given twice.", line->key);
    *text = g_strdup(line->value);
    return true;
}

static bool set_earlier(const Parser *parser, const CtIniLine *line, char **name)
{
    if (ct_analysis_find(parser->analysis, parser->analysis->quantities->len - 1, line->value) < 0)
        return ct_fail_at_line(parser->error, line->number, "no earlier section defines '%s'.", line->value);
    return set_text(parser, line, name);
}

static bool set_flag(const Parser *parser, const CtIniLine *line, bool *flag)
{
    *flag = g_str_equal(line->value, "yes") || g_str_equal(line->value, "1");
    return *flag || g_str_equal(line->value, "no") || g_str_equal(line->value, "0") ||
           ct_fail_at_line(parser->error, line->number, "'%s' takes yes or no.", line->key);
}

static bool read_heading(const Parser *parser, const CtIniLine *line)
{
    static const char *const keys[] = {"summary", "advice", "by", "show", NULL};
    CtAnalysis *analysis = parser->analysis;
    char **texts[] = {&analysis->summary, &analysis->advice, &analysis->by, &analysis->show};
    int key = find_key(parser, line, keys, 0);
    return key >= 0 && set_text(parser, line, texts[key]);
}

static GStrv cpu_patterns(const Parser *parser, const char *names)
{
    g_auto(GStrv) words = ct_split_words(names);
    g_autoptr(GString) patterns = g_string_new(NULL);
    for (char **word = words; *word; word++)
        g_string_append_printf(patterns, " %s",
                               (char *)g_hash_table_lookup(parser->cpu_groups, *word) ?: *word);
    return ct_split_words(patterns->str);
}

static bool is_section(const Parser *parser, const char *name)
{
    for (guint i = 0; i < parser->sections->len; i++)
        if (g_str_equal(((const CtIniSection *)parser->sections->pdata[i])->name, name))
            return true;
    return false;
}

/* The first `known` quantities may be named, and so may events unless this is the verdict. */
static bool check_formula(const Parser *parser, const CtIniLine *line, const char *text, guint known)
{
    const GPtrArray *quantities = parser->analysis->quantities;
    bool is_verdict = known == quantities->len;
    g_autoptr(GError) problem = NULL;
    g_autoptr(CtFormula) formula = ct_formula_parse(text, NULL, &problem);
    if (!formula)
        return ct_fail_at_line(parser->error, line->number, "%s", problem->message);
    for (unsigned i = 0; i < ct_formula_input_count(formula); i++) {
        const CtFormulaInput *input = ct_formula_input(formula, i);
        if (input->kind != CT_INPUT_NAME || g_str_equal(input->name, "duration_time") ||
            ct_analysis_find(parser->analysis, known, input->name) >= 0)
            continue;
        if (is_section(parser, input->name))
            return ct_fail_at_line(parser->error, line->number, "'%s' is used before the end of its section.",
                                   input->name);
        if (!is_verdict)
            continue;
        CtSuggestion suggestion = {.typed = input->name};
        for (guint q = 0; q < known; q++)
            ct_suggestion_offer(&suggestion, ((const CtQuantity *)quantities->pdata[q])->name);
        g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
        return ct_fail_at_line(parser->error, line->number, "no section defines '%s'.%s", input->name,
                               sentence);
    }
    return true;
}

static bool check_event(const Parser *parser, const CtIniLine *line, const char *text)
{
    g_autoptr(GPtrArray) requests = ct_event_requests_parse((const char *[]){text, NULL}, NULL);
    return (requests && requests->len == 1 && !strpbrk(text, "{'\"") && g_ascii_isalnum(*text)) ||
           ct_fail_at_line(parser->error, line->number,
                           "'%s' is not one event. Put spaces between the alternatives, and arithmetic in a "
                           "'formula'.",
                           text);
}

static bool add_choices(const Parser *parser, const CtIniLine *line, CtQuantity *quantity)
{
    bool is_event = g_str_equal(line->key, "event");
    if (*line->words && !g_str_has_prefix(line->words, "on "))
        return ct_fail_at_line(parser->error, line->number, "name CPUs as in '%s on zen4 zen5 = ...'.",
                               line->key);
    g_auto(GStrv) texts = is_event ? ct_split_words(line->value) : g_strdupv((char *[]){line->value, NULL});
    for (char **text = texts; *text; text++) {
        if (!(is_event ? check_event(parser, line, *text)
                       : check_formula(parser, line, *text, parser->analysis->quantities->len - 1)))
            return false;
        CtChoice choice = {*line->words ? cpu_patterns(parser, line->words + strlen("on ")) : NULL,
                           g_strdup(*text), is_event};
        g_ptr_array_add(quantity->choices, g_memdup2(&choice, sizeof choice));
    }
    return true;
}

/* `latest` is the index of the first choice that the last event or formula line gave. */
static bool read_quantity_line(const Parser *parser, const CtIniLine *line, CtQuantity *quantity,
                               guint *latest)
{
    enum {
        EVENT,
        FORMULA,
        CAVEAT,
        DESCRIPTION,
        UNIT,
        UNLESS,
        NEEDS,
        DETAIL,
        OPTIONAL,
    };
    static const char *const keys[] = {"event",  "formula", "caveat", "description", "unit",
                                       "unless", "needs",   "detail", "optional",    NULL};
    switch (find_key(parser, line, keys, CAVEAT)) {
    case EVENT:
    case FORMULA:
        *latest = quantity->choices->len;
        return add_choices(parser, line, quantity);
    case CAVEAT:
        for (guint i = *latest; i < quantity->choices->len; i++)
            if (!set_text(parser, line, &((CtChoice *)quantity->choices->pdata[i])->caveat))
                return false;
        return quantity->choices->len > 0 ||
               ct_fail_at_line(parser->error, line->number, "a caveat follows its event or formula.");
    case DESCRIPTION:
        return set_text(parser, line, &quantity->description);
    case UNIT:
        return set_text(parser, line, &quantity->unit);
    case UNLESS:
        return set_earlier(parser, line, &quantity->unless);
    case NEEDS:
        return set_earlier(parser, line, &quantity->needs);
    case DETAIL:
        return set_flag(parser, line, &quantity->is_detail);
    case OPTIONAL:
        return set_flag(parser, line, &quantity->is_optional);
    default:
        return false;
    }
}

static bool read_quantity(const Parser *parser, const CtIniSection *section)
{
    GPtrArray *quantities = parser->analysis->quantities;
    if (!g_regex_match_simple("^[A-Za-z][A-Za-z0-9_.]*(-[A-Za-z0-9_.]+)*$", section->name, G_REGEX_RAW, 0))
        return ct_fail_at_line(parser->error, section->number,
                               "'%.60s' cannot stand in a formula. Start with a letter, and use letters, "
                               "digits, '-', '_' and '.'.",
                               section->name);
    if (ct_analysis_find(parser->analysis, quantities->len, section->name) >= (int)parser->analysis->shared)
        return ct_fail_at_line(parser->error, section->number, "[%s] is defined twice.", section->name);
    CtQuantity *quantity = g_new(CtQuantity, 1);
    *quantity = (CtQuantity){g_strdup(section->name), .choices = g_ptr_array_new_with_free_func(choice_free)};
    g_ptr_array_add(quantities, quantity);
    for (guint i = 0, latest = 0; i < section->lines->len; i++)
        if (!read_quantity_line(parser, section->lines->pdata[i], quantity, &latest))
            return false;
    return quantity->choices->len > 0 ||
           ct_fail_at_line(parser->error, section->number, "[%s] needs an 'event' or a 'formula'.",
                           section->name);
}

static bool read_sentence(const Parser *parser, const CtIniLine *line)
{
    static const char *const keys[] = {"if", "elif", "else", "say", NULL};
    static const CtSentenceKind kinds[] = {CT_SENTENCE_IF, CT_SENTENCE_ELIF, CT_SENTENCE_ELSE,
                                           CT_SENTENCE_SAY};
    const int conditional = 2;
    int key = find_key(parser, line, keys, conditional);
    if (key < 0)
        return false;
    GPtrArray *sentences = parser->analysis->sentences;
    const CtSentence *before = sentences->len ? sentences->pdata[sentences->len - 1] : NULL;
    if ((kinds[key] == CT_SENTENCE_ELIF || kinds[key] == CT_SENTENCE_ELSE) && !(before && before->condition))
        return ct_fail_at_line(parser->error, line->number, "'%s' must follow an 'if'.", line->key);
    if (!g_regex_match_simple("^[^{}]*(\\{[^{}]*\\}[^{}]*)*$", line->value, G_REGEX_RAW, 0))
        return ct_fail_at_line(parser->error, line->number, "its braces do not pair up.");
    CtSentence sentence = {kinds[key], key < conditional ? g_strdup(line->words) : NULL,
                           g_strsplit_set(line->value, "{}", -1)};
    g_ptr_array_add(sentences, g_memdup2(&sentence, sizeof sentence));
    guint known = parser->analysis->quantities->len;
    for (guint i = 0; sentence.pieces[i]; i++)
        if (i % 2 && !check_formula(parser, line, ct_placeholder_formula(sentence.pieces[i]), known))
            return false;
    return !sentence.condition || check_formula(parser, line, sentence.condition, known);
}

static bool read_cpu_group(const Parser *parser, const CtIniLine *line)
{
    g_hash_table_insert(parser->cpu_groups, g_strdup(line->key), g_strdup(line->value));
    return true;
}

static bool read_section(const Parser *parser, const CtIniSection *section)
{
    bool (*read)(const Parser *, const CtIniLine *);
    if (g_str_equal(section->name, "analysis"))
        read = read_heading;
    else if (g_str_equal(section->name, "verdict"))
        read = read_sentence;
    else if (g_str_equal(section->name, "cpus"))
        read = read_cpu_group;
    else
        return read_quantity(parser, section);
    for (guint i = 0; i < section->lines->len; i++)
        if (!read(parser, section->lines->pdata[i]))
            return false;
    return true;
}

static bool read_text(Parser *parser, const char *text)
{
    g_autoptr(GPtrArray) sections = parser->sections = ct_sections_parse(text, parser->error);
    for (guint i = 0; sections && i < sections->len; i++)
        if (!read_section(parser, sections->pdata[i]))
            return false;
    return sections != NULL;
}

static bool check_columns(const CtAnalysis *analysis, GError **error)
{
    for (guint i = 0; i < analysis->quantities->len; i++)
        if (((const CtQuantity *)analysis->quantities->pdata[i])->description)
            return true;
    return ct_fail(error, CT_ERROR_INPUT, "it has no column. A section with a 'description' is one.");
}

CtAnalysis *ct_analysis_parse(const char *name, const char *path, const char *text, GError **error)
{
    g_autoptr(CtAnalysis) analysis = g_new(CtAnalysis, 1);
    *analysis = (CtAnalysis){g_strdup(name), g_strdup(path),
                             .quantities = g_ptr_array_new_with_free_func(quantity_free),
                             .sentences = g_ptr_array_new_with_free_func(sentence_free)};
    g_autoptr(GHashTable) cpu_groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Parser parser = {analysis, cpu_groups, .error = error};
    bool has_common = read_text(&parser, ct_data_analysis_common);
    analysis->shared = analysis->quantities->len;
    if (!has_common || !read_text(&parser, text) || !check_columns(analysis, error)) {
        g_prefix_error(error, "the analysis %s: ", path ?: name);
        return NULL;
    }
    analysis->summary = analysis->summary ?: g_strdup("An analysis of your own");
    return g_steal_pointer(&analysis);
}
