/* perf prints numbers in the user's locale, even between the commas of -x, and a file does not say which
 * locale that was. It need not: a count has no decimals, or two, or six, while a last group has three digits.
 * So 1.234 and 1,234 are both whole, and 1.23 and 1,23 both have a fraction. */
#include "import/stat_line.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "events/generic.h"

#define GROUP_MARK "[.,'’\\x{a0}\\x{202f}\\x{2009}]"
#define WHOLE "(?:\\d{1,3}(?:" GROUP_MARK "\\d{2,3})*" GROUP_MARK "\\d{3}|\\d{1,3}(?: \\d{3})+|\\d+)"
#define DECIMALS "(?:\\d{4,9}|\\d{1,2})"
#define ABSENT "(?<absent><not counted>|<not supported>)"
#define TIME "(?<time>\\d+\\.\\d{9})"
#define PERCENT "(?<percent>\\d+(?:[.,]\\d+)?)"
/* Sockets, dies, caches, cores and nodes are followed by their number of CPUs. */
#define AGGREGATE "(?:S-?\\d+(?:-[A-Z0-9-]+)?|N\\d+)"

#define TEXT_LINE                                                                                            \
    "^(?:" TIME "\\s+)?(?:(?<place>" AGGREGATE ")\\s+\\d+\\s+|(?<place>CPU\\d+|\\S.{0,63}?-\\d+)\\s+)??"     \
    "(?:(?<whole>" WHOLE ")(?:[.,](?<decimals>" DECIMALS "))?|" ABSENT ")\\s+"                               \
    "(?<words>[^\\s\\d#(+][^#(]*?|\\d+[a-zA-Z][^#(]*?)(?<milliseconds>\\s*\\(msec\\))?\\s*(?:#.*?)?"         \
    "(?:\\(\\s*\\+-[^)]*\\)\\s*)?(?:[(\\[]\\s*" PERCENT "%[)\\]])?$"

/* `\g{s}` is the separator. An event's terms, between slashes, may hold it too. The comma of a first field
 * such as `0,83;` is a decimal one. */
#define FIELD "(?:(?!\\g{s}).)"
#define SEPARATED_LINE                                                                                       \
    "^(?=(?:<not \\w+>|\\d+,\\d+(?=[^\\d,.])|[^\\t;|,]*?)(?<s>[\\t;|,]|[:@!~^&](?!.*[\\t;|])))"              \
    "(?:(?:" TIME "|summary)\\g{s})?"                                                                        \
    "(?:(?<place>" AGGREGATE ")\\g{s}\\d+\\g{s}|(?<place>CPU\\d+|" FIELD "+-\\d+)\\g{s})?"                   \
    "(?:(?<whole>\\d+)(?:[.,](?<decimals>" DECIMALS "))?|" ABSENT ")\\g{s}"                                  \
    "(?:(?<unit>(?:[a-zA-Z%]" FIELD "*)?)\\g{s})?(?!(?:" AGGREGATE                                           \
    "|CPU\\d+)\\b)(?<event>[\\w.-]+/[^/]*/\\w*|[a-zA-Z_]" FIELD "*)"                                         \
    "(?:\\g{s}(?<group>[a-zA-Z/]" FIELD "*))?(?:\\g{s}[\\d.,]+%)?"                                           \
    "(?:\\g{s}\\d+\\g{s}" PERCENT "(?:\\g{s}.*)?|\\g{s}*)$"

enum {
    JSON_MEMBER = CT_STAT_JSON,
    ELAPSED = CT_STAT_FORMAT_COUNT,
    PADDING,
    COUNT_LIKE,
    PATTERN_COUNT,
};

struct CtStatParser {
    GRegex *patterns[PATTERN_COUNT];
    GPtrArray *strings; /* of the latest line */
};

CtStatParser *ct_stat_parser_new(void)
{
    static const char *const patterns[PATTERN_COUNT] = {
        /* Not a JSON parser, because a locale with decimal commas makes perf write what is not JSON. */
        [JSON_MEMBER] = "\"(?<key>[\\w-]+)\"\\s*:\\s*(?:\"(?<value>[^\"]*)\"|(?<value>\\d+(?:[.,]\\d+)?))",
        [CT_STAT_SEPARATED] = SEPARATED_LINE,
        [CT_STAT_TEXT] = TEXT_LINE,
        [PADDING] = "(?:^|(?<=[,;|]))[\" ]+|[\" ]+(?=[,;|]|$)|\"",
        /* Not a line that only goes on with the ratios that perf derived, which has no event. */
        [COUNT_LIKE] = "^(?!" TIME "[^a-z]*#|[^a-z]*([\\t;|,])\\2\\2|.* seconds )"
                       "(?:\\{.*counter-value|\\{[^}]*$|\\d.*[a-zA-Z]|[^#].*[,;|\\t]\\d+[.,]\\d\\d[,;|\\t])",
        [ELAPSED] = "^(?<seconds>\\d+(?:[.,]\\d+)?)\\s.*seconds\\s+time\\s+elapsed",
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
    bool has_unit = count == MOST_WORDS || (count > 1 && *words[1] != '[' && !strpbrk(words[0], "./:_-") &&
                                            !ct_generic_find(words[0]));
    line->unit = has_unit ? words[0] : line->unit;
    line->event = keep(parser, g_strjoinv(" ", (char **)words + has_unit));
    return true;
}

static bool parse_columns(CtStatParser *parser, CtStatFormat format, const char *text, CtStatLine *line)
{
    /* A spreadsheet puts quotes or spaces round some fields, and perf never does. */
    g_autofree char *plain = format == CT_STAT_SEPARATED ? g_regex_replace_literal(parser->patterns[PADDING],
                                                                                   text, -1, 0, "", 0, NULL)
                                                         : g_strdup(text);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(parser->patterns[format], plain ?: "", 0, &match))
        return false;
    line->time = decimal(part(parser, match, "time"), NAN);
    line->place = part(parser, match, "place");
    line->value = count_of(parser, match);
    line->is_unsupported = strstr(part(parser, match, "absent"), "supported");
    line->coverage = decimal(part(parser, match, "percent"), 100) / 100;
    if (format == CT_STAT_TEXT) {
        line->unit = *part(parser, match, "milliseconds") ? "msec" : "";
        return split_words(parser, part(parser, match, "words"), line);
    }
    line->is_certain = *part(parser, match, "percent") != '\0';
    const char *group = part(parser, match, "group");
    line->unit = part(parser, match, "unit");
    line->event = keep(parser, g_strconcat(part(parser, match, "event"), *group ? " " : "", group, NULL));
    return true;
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
    return *line->event != '\0';
}

bool ct_stat_parse_line(CtStatParser *parser, CtStatFormat format, const char *text, CtStatLine *line)
{
    g_ptr_array_set_size(parser->strings, 0);
    *line = (CtStatLine){.time = NAN, .place = "", .value = NAN, .unit = "", .event = "", .coverage = 1};
    if (!(format == CT_STAT_JSON ? parse_json(parser, text, line)
                                 : parse_columns(parser, format, text, line)))
        return false;
    g_autofree char *name = g_strndup(line->event, strcspn(line->event, ":"));
    line->is_certain |= format == CT_STAT_JSON || line->coverage < 1 || ct_generic_find(name) ||
                        (!*line->unit && strpbrk(name, "._/") && !strchr(name, ' '));
    return true;
}

bool ct_stat_looks_like_a_count(const CtStatParser *parser, const char *text)
{
    return g_regex_match(parser->patterns[COUNT_LIKE], text, 0, NULL);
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
