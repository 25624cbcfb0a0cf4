/* perf prints numbers in the user's locale, even between the commas of -x, and a file does not say which
 * locale that was. It need not: a count has no decimals, or two, or six, while a last group has three digits.
 * So 1.234 and 1,234 are both whole, and 1.23 and 1,23 both have a fraction. */
#include "import/stat_line.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/generic.h"

/* A mark that was not UTF-8, such as Latin-1's no-break space, has become U+FFFD. */
#define GROUP_MARK "[.,'’\\x{a0}\\x{202f}\\x{2009}\\x{fffd}]"
#define WHOLE "(?:\\d{1,3}(?:" GROUP_MARK "\\d{2,3})*" GROUP_MARK "\\d{3}|\\d{1,3}(?: \\d{3})+|\\d+)"
#define DECIMALS "(?:\\d{4,9}|\\d{1,2})"
#define ABSENT "(?<absent><not counted>|<not supported>)"
#define TIME "(?<time>\\d+\\.\\d{9})"
#define PERCENT "(?<percent>\\d+(?:[.,]\\d+)?)"
/* Sockets, dies, caches, cores and nodes are followed by their number of CPUs. */
#define AGGREGATE "(?:S-?\\d+(?:-[A-Z][A-Z0-9-]+)?|N\\d+)"
/* A program names its threads as it likes, so a name is known only by the id and the count that follow it. */
#define THREAD ".{0,63}?-\\d+"

#define TEXT_LINE                                                                                            \
    "^(?:" TIME "\\s+)?(?:(?<place>" AGGREGATE ")\\s+\\d+\\s+|(?<place>CPU\\d+|" THREAD ")\\s+)?"            \
    "(?:(?<whole>" WHOLE ")(?:[.,](?<decimals>" DECIMALS "))?|" ABSENT ")\\s+"                               \
    "(?<words>(?:[^\\s\\d#(+<]|\\d+[a-zA-Z])(?:(?!\\s[\\d<])[^#(])*?)"                                       \
    "(?<milliseconds>\\s*\\(msec\\))?\\s*(?:#.*?)?"                                                          \
    "(?:\\(\\s*\\+-[^)]*\\)\\s*)?(?:[(\\[]\\s*" PERCENT "%[)\\]])?$"

/* These are matched against the separator, a line break and the line, so that `\g{s}` is the separator. */
#define FIELD "(?:(?!\\g{s}).)"
#define SEPARATED_COUNT                                                                                      \
    "^(?<s>.+)\\n(?:(?:" TIME "|summary)\\g{s})?"                                                            \
    "(?:(?<place>" AGGREGATE ")\\g{s}\\d+\\g{s}|(?<place>CPU\\d+|" THREAD ")\\g{s})?"                        \
    "(?:(?<whole>\\d+)(?:[.,](?<decimals>" DECIMALS "))?|" ABSENT ")\\g{s}"
#define UNIT "(?<unit>(?:(?=[a-zA-Z%])" FIELD "+)?)\\g{s}"
#define NOT_A_PLACE "(?!(?:" AGGREGATE "|CPU\\d+)\\b)"
/* The event may hold the separator, so it runs up to the time counted and its share. */
#define SEPARATED_LINE                                                                                       \
    SEPARATED_COUNT UNIT NOT_A_PLACE "(?<event>\\w[^#]*?)(?:\\g{s}[\\d.,]+%)?\\g{s}\\d+\\g{s}" PERCENT       \
                                     "(?:\\g{s}.*)?$"
/* Before 4.1, perf printed neither of those two. */
#define SHORT_SEPARATED_LINE                                                                                 \
    SEPARATED_COUNT "(?:" UNIT ")?" NOT_A_PLACE "(?<event>[\\w.-]+/[^/]*/\\w*|[a-zA-Z_]" FIELD "*)"          \
                    "(?:\\g{s}[\\d.,]+%)?\\g{s}*$"

/* The separators that are tried on a line whose last fields do not show which it has. */
static const char usual_separators[] = "\t;|,:@!~^&";

typedef enum {
    TEXT,
    SEPARATED,
    SHORT_SEPARATED,
    SEPARATOR,
    PADDING,
    JSON_MEMBER,
    ELAPSED,
    TIMED,
    NO_COUNT,
    PATTERN_COUNT,
} Pattern;

struct CtStatParser {
    GRegex *patterns[PATTERN_COUNT];
    GPtrArray *strings; /* of the latest line */
};

CtStatParser *ct_stat_parser_new(void)
{
    static const char *const patterns[PATTERN_COUNT] = {
        [TEXT] = TEXT_LINE,
        [SEPARATED] = SEPARATED_LINE,
        [SHORT_SEPARATED] = SHORT_SEPARATED_LINE,
        [SEPARATOR] = "(?<s>\\D{1,32}?)\\d+\\g{s}\\d{1,3}[.,]\\d\\d(?=\\g{s}|$)",
        [PADDING] = "(?:^|(?<=[,;|]))[\" ]+|[\" ]+(?=[,;|]|$)|\"",
        /* Not a JSON parser: perf writes decimal commas in some locales, and escapes nothing in a name. */
        [JSON_MEMBER] = "\"(?<key>thread)\"\\s*:\\s*\"(?<value>" THREAD ")\",|"
                        "\"(?<key>[\\w-]+)\"\\s*:\\s*(?:\"(?<value>[^\"]*)\"|(?<value>\\d+(?:[.,]\\d+)?))",
        [ELAPSED] = "^(?<seconds>\\d+(?:[.,]\\d+)?)\\s.*seconds\\s+time\\s+elapsed",
        [TIMED] = "^" TIME "\\s.*[a-zA-Z]",
        /* Comments, further ratios of the count above, the times of -r --table, and user and system time. */
        [NO_COUNT] = "^(?:" TIME "\\s+)?(?:(?:" AGGREGATE "\\s+\\d+|CPU\\d+|" THREAD ")\\s+)?#(?:\\s|$)|"
                     "^[^a-z]*([\\t;|,])\\g{-1}\\g{-1}|^[\\d.,]+ \\([+-]|^[\\d.,]+ seconds \\w+$",
    };
    CtStatParser *parser = g_new(CtStatParser, 1);
    for (int i = 0; i < PATTERN_COUNT; i++)
        parser->patterns[i] = g_regex_new(patterns[i], G_REGEX_DUPNAMES, 0, NULL);
    parser->strings = g_ptr_array_new_with_free_func(g_free);
    return parser;
}

void ct_stat_parser_free(CtStatParser *parser)
{
    for (int i = 0; i < PATTERN_COUNT; i++)
        g_regex_unref(parser->patterns[i]);
    g_ptr_array_unref(parser->strings);
    g_free(parser);
}

static char *keep(CtStatParser *parser, char *taken)
{
    g_ptr_array_add(parser->strings, taken);
    return taken;
}

static char *part(CtStatParser *parser, const GMatchInfo *match, const char *name)
{
    return keep(parser, g_match_info_fetch_named(match, name) ?: g_strdup(""));
}

/* Of digits with a decimal point or comma. The program never leaves the C locale. */
static long double decimal(char *text, long double otherwise)
{
    return g_ascii_isdigit(*text) ? strtold(g_strdelimit(text, ",", '.'), NULL) : otherwise;
}

static long double count_of(CtStatParser *parser, const GMatchInfo *match)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    for (const char *at = part(parser, match, "whole"); *at; at++)
        if (g_ascii_isdigit(*at))
            g_string_append_c(digits, *at);
    g_string_append_printf(digits, ".%s", part(parser, match, "decimals"));
    return decimal(digits->str, NAN);
}

static bool looks_like_event(const char *word)
{
    return strpbrk(word, "./:_-") || ct_generic_find(word);
}

/* "msec task-clock", "cycles", "cycles my_cgroup" or "unc_m_cas_count.rd [uncore_imc_0]". */
static bool split_words(CtStatParser *parser, char *text, CtStatLine *line)
{
    enum {
        MOST_WORDS = 3
    };
    const char *words[MOST_WORDS + 1] = {0};
    int count = 0;
    for (char *word; count <= MOST_WORDS && (word = strsep(&text, " \t"));)
        if (*word)
            words[count++] = word;
    if (count == 0 || count > MOST_WORDS || g_strcmp0(words[0], "seconds") == 0)
        return false;
    bool may_have_unit = count > 1 && *words[1] != '[';
    bool has_unit = count == MOST_WORDS || (may_have_unit && !looks_like_event(words[0]));
    line->unit = has_unit ? words[0] : line->unit;
    line->event = keep(parser, g_strjoinv(" ", (char **)words + has_unit));
    return true;
}

static void take_count(CtStatParser *parser, const GMatchInfo *match, CtStatLine *line)
{
    line->time = decimal(part(parser, match, "time"), NAN);
    line->place = part(parser, match, "place");
    line->value = count_of(parser, match);
    line->is_unsupported = strstr(part(parser, match, "absent"), "supported");
    line->coverage = decimal(part(parser, match, "percent"), 100) / 100;
}

static bool parse_text(CtStatParser *parser, const char *text, CtStatLine *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(parser->patterns[TEXT], text, 0, &match))
        return false;
    take_count(parser, match, line);
    line->format = CT_STAT_TEXT;
    line->unit = *part(parser, match, "milliseconds") ? "msec" : "";
    return split_words(parser, part(parser, match, "words"), line);
}

/* With -G, a field for the cgroup follows the event. It is named after the event, as in text. */
static const char *join_cgroup(CtStatParser *parser, const char *fields, const char *separator)
{
    if (!separator[strspn(separator, "-_.:/=" G_CSET_a_2_z G_CSET_A_2_Z)])
        return fields; /* it is more likely a part of the event's name */
    const char *at = strstr(fields, separator);
    const char *terms = strchr(fields, '/');
    if (at && terms && terms < at)
        at = strstr(strchr(terms + 1, '/') ?: terms, separator);
    if (!at)
        return fields;
    char *joined = g_strdup_printf("%.*s %s", (int)(at - fields), fields, at + strlen(separator));
    return g_strchomp(keep(parser, joined));
}

static bool parse_fields(CtStatParser *parser, Pattern pattern, const char *separator, const char *text,
                         CtStatLine *line)
{
    g_autofree char *subject = g_strconcat(separator, "\n", text, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!strstr(text, separator) || !g_regex_match(parser->patterns[pattern], subject, 0, &match))
        return false;
    take_count(parser, match, line);
    line->format = CT_STAT_SEPARATED;
    line->separator = part(parser, match, "s");
    line->is_certain = pattern == SEPARATED;
    line->unit = part(parser, match, "unit");
    line->event = join_cgroup(parser, part(parser, match, "event"), separator);
    return true;
}

/* -x takes any string. It shows twice round the time counted. */
static bool parse_separated(CtStatParser *parser, const char *text, CtStatLine *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(parser->patterns[SEPARATOR], text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        if (parse_fields(parser, SEPARATED, part(parser, match, "s"), text, line))
            return true;
    return false;
}

/* A spreadsheet puts quotes or spaces round some fields and drops zeros, which perf never does. */
static bool parse_resaved(CtStatParser *parser, const char *text, CtStatLine *line)
{
    g_autofree char *plain = g_regex_replace_literal(parser->patterns[PADDING], text, -1, 0, "", 0, NULL);
    for (Pattern pattern = SEPARATED; plain && pattern <= SHORT_SEPARATED; pattern++)
        for (const char *separator = usual_separators; *separator; separator++)
            if (parse_fields(parser, pattern, (char[]){*separator, '\0'}, plain, line))
                return true;
    return false;
}

static void take_member(CtStatParser *parser, const char *key, char *value, CtStatLine *line)
{
    static const char *const places[] = {"socket", "die", "cluster", "cache", "core", "node", "thread", NULL};
    if (g_str_equal(key, "interval") || g_str_equal(key, "timestamp")) {
        line->time = decimal(value, NAN);
    } else if (g_str_equal(key, "counter-value")) {
        line->is_unsupported = strstr(value, "supported");
        line->value = decimal(value, NAN);
    } else if (g_str_equal(key, "unit")) {
        line->unit = value;
    } else if (g_str_equal(key, "event")) {
        line->event = value;
    } else if (g_str_equal(key, "pcnt-running")) {
        line->coverage = decimal(value, 100) / 100;
    } else if (g_str_equal(key, "cpu")) {
        line->place = keep(parser, g_strconcat("CPU", value, NULL));
    } else if (g_strv_contains(places, key)) {
        line->place = value;
    }
}

static bool parse_json(CtStatParser *parser, const char *text, CtStatLine *line)
{
    if (*text != '{' || !g_str_has_suffix(text, "}") || !strstr(text, "\"counter-value\""))
        return false;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(parser->patterns[JSON_MEMBER], text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        take_member(parser, part(parser, match, "key"), part(parser, match, "value"), line);
    line->format = CT_STAT_JSON;
    line->is_certain = true;
    return *line->event != '\0';
}

static bool is_generic_event(const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, ":"));
    return ct_generic_find(name) || g_str_equal(name, "duration_time");
}

bool ct_stat_parse_line(CtStatParser *parser, const char *text, CtStatLine *line)
{
    static bool (*const forms[])(CtStatParser *, const char *, CtStatLine *) = {parse_json, parse_separated,
                                                                                parse_text, parse_resaved};
    g_ptr_array_set_size(parser->strings, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        *line = (CtStatLine){
            .separator = "", .time = NAN, .place = "", .value = NAN, .unit = "", .event = "", .coverage = 1};
        if (!forms[i](parser, text, line))
            continue;
        bool is_vendor_name = !*line->unit && strpbrk(line->event, "._/") && !strchr(line->event, ' ');
        line->is_certain |= line->coverage < 1 || is_vendor_name || is_generic_event(line->event);
        return true;
    }
    return false;
}

static bool has_fields_of_a_count(const char *text, const char *separator, bool follows_a_count)
{
    enum {
        FEWEST_FIELDS = 5
    };
    g_auto(GStrv) fields = g_strsplit(text, separator, -1);
    if (g_strv_length(fields) < FEWEST_FIELDS || (!follows_a_count && *separator == ' '))
        return false;
    bool has_words = strpbrk(text, "abcdfghijklmnopqrstuvwxyzABCDFGHIJKLMNOPQRSTUVWXYZ"); /* not 1e5 */
    for (char **field = fields; *field; field++)
        if (is_generic_event(*field) || (field > fields && g_str_equal(*field, "100.00") && has_words))
            return true;
    return follows_a_count && *separator != ' ' && (g_ascii_isdigit(*text) || *text == '"') && has_words;
}

bool ct_stat_looks_like_a_count(const CtStatParser *parser, const char *text, const CtStatContext *context)
{
    if (g_regex_match(parser->patterns[NO_COUNT], text, 0, NULL))
        return false;
    if (strstr(text, "\"counter-value\"") || (*text == '{' && context->follows_a_count && !strchr(text, '}')))
        return true;
    if (context->has_text_intervals && g_regex_match(parser->patterns[TIMED], text, 0, NULL))
        return true;
    if (*context->separator && has_fields_of_a_count(text, context->separator, context->follows_a_count))
        return true;
    if (!context->expects_text)
        return false;
    g_auto(GStrv) words = g_strsplit_set(text, " \t", -1);
    bool has_number = false;
    for (char **word = words; *word; word++) {
        if (has_number && is_generic_event(*word))
            return true;
        has_number |= g_ascii_isdigit(**word) || **word == '<';
    }
    return (g_ascii_isdigit(*text) || *text == '<') && words[1] && context->follows_a_count;
}

bool ct_stat_parse_elapsed(const CtStatParser *parser, const char *text, double *seconds)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(parser->patterns[ELAPSED], text, 0, &match))
        return false;
    g_autofree char *number = g_match_info_fetch_named(match, "seconds");
    *seconds = decimal(number, 0);
    return true;
}
