#include "cli/vtl/line.h"

#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/suggest.h"
#include "base/text.h"

#define OPTS_EXAMPLE "OPTS look like \"-cal no -ec en='Clockticks':sa=2000000 en='Instructions Retired'\"."

const char *const ct_vtl_verbs[] = {"activity", "run",  "show",    "delete", "query",
                                    "view",     "help", "version", NULL};

const CtVtlOption ct_vtl_options[] = {
    [CT_VTL_DURATION] = {CT_VTL_ACTIVITY, "-d", "-duration", "SECS",
                         "End collection, and the program, after this long (0: when it exits)"},
    [CT_VTL_COLLECTOR] = {CT_VTL_ACTIVITY, "-c", "-collector", "COLLECTOR", "sampling or callgraph"},
    [CT_VTL_OPTS] = {CT_VTL_ACTIVITY, "-o", "-options", "OPTS",
                     "-ec en='EVENT'[:sa=N]... for the events and their sample-after values, -cal yes|no to "
                     "calibrate, -si MS for the sampling interval, -sb KB"},
    [CT_VTL_OPTS_FILE] = {CT_VTL_ACTIVITY, "-of", "-options-file", "FILE", "Read OPTS from this file"},
    [CT_VTL_APPLICATION] = {CT_VTL_ACTIVITY, "-app", "-application", "PROG[,ARGS]",
                            "The program to run (default: sample every CPU)"},
    [CT_VTL_MODULE_OF_INTEREST] = {CT_VTL_ACTIVITY, "-moi", NULL, "MODULE",
                                   "The module that -hf, -ha and -code show when there is no -mn"},
    [CT_VTL_FORCE] = {CT_VTL_DELETE, "-f", "-force", NULL, "Delete results without asking"},
    [CT_VTL_QUERIED_COLLECTOR] = {CT_VTL_QUERY, "-c", "-collector", "COLLECTOR",
                                  "sampling: list this machine's events, one a line"},
    [CT_VTL_MODULES] = {CT_VTL_VIEW, "-modules", NULL, NULL, "Events by module and process (the default)"},
    [CT_VTL_PROCESSES] = {CT_VTL_VIEW, "-processes", NULL, NULL, "Events by process"},
    [CT_VTL_HOT_FUNCTIONS] = {CT_VTL_VIEW, "-hf", "-hotspot-function", NULL, "Events by function"},
    [CT_VTL_HOT_ADDRESSES] = {CT_VTL_VIEW, "-ha", "-hotspot-address", NULL, "Events by instruction"},
    [CT_VTL_CODE] = {CT_VTL_VIEW, "-code", NULL, NULL, "Source and assembly of the hottest function"},
    [CT_VTL_CALL_GRAPH] = {CT_VTL_VIEW, "-functions", NULL, NULL,
                           "Self and total time, callers and callees, after -c callgraph"},
    [CT_VTL_MODULE] = {CT_VTL_VIEW, "-mn", "-module-name", "MODULE", "Only this module"},
    [CT_VTL_FUNCTION] = {CT_VTL_VIEW, "-fn", "-function-name", "FUNCTION", "Only this function"},
    [CT_VTL_SYMBOL_FOLDER] = {CT_VTL_VIEW, "-sd", "-symbol-dir", "DIR",
                              "Not needed: a result holds its own symbols and sources"},
};

/* As a shell splits them. Text with only spaces and comments has no words. */
static char **split_words(const char *text, const char *what, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char **words = NULL;
    if (g_shell_parse_argv(text, NULL, &words, &failure))
        return words;
    if (failure->code == G_SHELL_ERROR_EMPTY_STRING)
        return g_new0(char *, 1);
    ct_fail(error, CT_ERROR_USAGE, "a quote or backslash is left open in %s: %.200s", what, text);
    return NULL;
}

static bool read_application(const char *text, CtVtlLine *line, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", 2);
    if (!parts[0] || !*g_strstrip(parts[0]))
        return ct_fail(error, CT_ERROR_USAGE, "-app names no program. Write it as -app PROG,\"ARGS\".");
    char *rest = parts[1] ? g_strstrip(parts[1]) : "";
    /* The quotes of PROG,"ARGS" arrive too, if the whole of it was quoted. */
    char *closing = *rest == '"' ? strchr(rest + 1, '"') : NULL;
    if (closing && !closing[1])
        *closing = *rest++ = '\0';
    g_auto(GStrv) arguments = split_words(rest, "the arguments of -app", error);
    if (!arguments)
        return false;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, parts[0]);
    g_strv_builder_addv(command, (const char **)arguments);
    line->command = g_strv_builder_end(command);
    return true;
}

static bool find_option(CtVtlVerb verb, const char *word, CtVtlOptionId *found, GError **error)
{
    const char *typed = word + g_str_has_prefix(word, "--");
    CtSuggestion suggestion = {.typed = typed};
    for (*found = 0; *found < CT_VTL_OPTION_COUNT; (*found)++) {
        const CtVtlOption *option = &ct_vtl_options[*found];
        if (option->verb != verb)
            continue;
        if (g_str_equal(typed, option->name) || g_strcmp0(typed, option->long_name) == 0)
            return true;
        ct_suggestion_offer(&suggestion, option->name);
        if (option->long_name)
            ct_suggestion_offer(&suggestion, option->long_name);
    }
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    bool belongs_in_opts = g_strv_contains((const char *[]){"-ec", "-cal", "-si", "-sb", NULL}, typed);
    return ct_fail(error, CT_ERROR_USAGE, "%s has no option '%.200s'.%s 'vtl help' lists them.",
                   ct_vtl_verbs[verb], word,
                   belongs_in_opts ? " It goes inside the quotes of -o \"OPTS\"." : sentence);
}

/* Leaves `*word` at the last word that it used. */
static bool take_option(const char *const **word, CtVtlLine *line, GError **error)
{
    const char *typed = **word;
    CtVtlOptionId id;
    if (!find_option(line->verb, typed, &id, error))
        return false;
    const CtVtlOption *option = &ct_vtl_options[id];
    if (line->values[id])
        return ct_fail(error, CT_ERROR_USAGE, "%s is given twice. Leave one out.", option->name);
    const char *value = option->value_name ? *++*word : "";
    if (!value)
        return ct_fail(error, CT_ERROR_USAGE, "%s needs a value: %s %s", typed, typed, option->value_name);
    /* -app PROG, "ARGS" */
    bool continues = id == CT_VTL_APPLICATION && *value && strchr(value, ',') == value + strlen(value) - 1 &&
                     (*word)[1] && !g_str_equal((*word)[1], "run");
    CtVtlOptionId next;
    continues = continues && !find_option(line->verb, (*word)[1], &next, NULL);
    line->values[id] = g_strconcat(value, continues ? *++*word : NULL, NULL);
    if (id < CT_VTL_MODULES || id > CT_VTL_CALL_GRAPH)
        return true;
    if (line->view != id && line->values[line->view])
        return ct_fail(error, CT_ERROR_USAGE, "%s and %s are two views. Ask for one at a time.",
                       ct_vtl_options[line->view].name, option->name);
    line->view = id;
    return true;
}

static bool take_operand(const char *word, CtVtlLine *line, GError **error)
{
    if (line->verb == CT_VTL_ACTIVITY && g_str_equal(word, "run"))
        return line->runs = true;
    if (!line->name && !line->values[CT_VTL_APPLICATION] && line->verb != CT_VTL_QUERY && *word)
        return (line->name = g_strdup(word)) != NULL;
    return ct_fail(error, CT_ERROR_USAGE, "%s does not expect '%.200s'. %s", ct_vtl_verbs[line->verb], word,
                   line->verb == CT_VTL_ACTIVITY
                       ? "The program goes after -app, and its arguments after a comma: -app PROG,\"ARGS\"."
                       : "'vtl help' shows what it takes.");
}

static bool read_collector(const char *text, CtVtlLine *line, GError **error)
{
    if (!text)
        return ct_fail(error, CT_ERROR_USAGE, "an activity needs a collector: -c sampling, or -c callgraph.");
    line->is_call_graph = g_ascii_strcasecmp(text, "callgraph") == 0;
    return line->is_call_graph || g_ascii_strcasecmp(text, "sampling") == 0 ||
           ct_fail(error, CT_ERROR_USAGE, "there is no collector '%.200s'. -c takes sampling or callgraph.",
                   text);
}

static bool read_activity(CtVtlLine *line, GError **error)
{
    char *const *values = line->values;
    if (line->name &&
        (strstr(line->name, "::") || g_regex_match_simple("^a[0-9]+$", line->name, G_REGEX_RAW, 0)))
        return ct_fail(error, CT_ERROR_USAGE,
                       "'%.200s' cannot name an activity, because a1 and a1::r2 are how vtl numbers them.",
                       line->name);
    if (values[CT_VTL_DURATION] && !ct_parse_seconds(values[CT_VTL_DURATION], &line->seconds))
        return ct_fail(error, CT_ERROR_USAGE,
                       "-d takes seconds, such as 20, or 0 for no limit, not '%.200s'.",
                       values[CT_VTL_DURATION]);
    if (values[CT_VTL_OPTS] && values[CT_VTL_OPTS_FILE])
        return ct_fail(error, CT_ERROR_USAGE, "give -o or -of, not both.");
    return read_collector(values[CT_VTL_COLLECTOR], line, error) &&
           (!values[CT_VTL_APPLICATION] || read_application(values[CT_VTL_APPLICATION], line, error));
}

static bool asks_for_help(const char *word)
{
    return g_strv_contains((const char *[]){"-h", "-?", "-help", "--help", NULL}, word);
}

static bool read_verb(const char *word, CtVtlVerb *verb, GError **error)
{
    for (*verb = 0; ct_vtl_verbs[*verb]; (*verb)++)
        if (g_str_equal(word + (*verb == CT_VTL_VERSION ? strspn(word, "-") : 0), ct_vtl_verbs[*verb]))
            return true;
    g_autofree char *suggestion = ct_suggest(word, ct_vtl_verbs);
    return ct_fail(error, CT_ERROR_USAGE, "there is no command '%.200s'.%s 'vtl help' lists them.", word,
                   suggestion);
}

CtVtlLine *ct_vtl_line_parse(const char *const *words, GError **error)
{
    g_autoptr(CtVtlLine) line = g_new0(CtVtlLine, 1);
    *line = (CtVtlLine){CT_VTL_HELP, .view = CT_VTL_MODULES};
    if (*words && !asks_for_help(*words) && !read_verb(*words++, &line->verb, error))
        return NULL;
    for (; *words && line->verb != CT_VTL_HELP; words++) {
        if (asks_for_help(*words))
            line->verb = CT_VTL_HELP;
        else if (!(**words == '-' ? take_option(&words, line, error) : take_operand(*words, line, error)))
            return NULL;
    }
    line->runs |= line->verb == CT_VTL_RUN;
    if (line->verb == CT_VTL_DELETE && !line->name) {
        ct_fail(error, CT_ERROR_USAGE, "delete needs an activity or a result. 'vtl show' lists them.");
        return NULL;
    }
    if (line->verb == CT_VTL_QUERY &&
        !read_collector(line->values[CT_VTL_QUERIED_COLLECTOR] ?: "sampling", line, error))
        return NULL;
    return line->verb != CT_VTL_ACTIVITY || read_activity(line, error) ? g_steal_pointer(&line) : NULL;
}

void ct_vtl_line_free(CtVtlLine *line)
{
    g_free(line->name);
    for (int id = 0; id < CT_VTL_OPTION_COUNT; id++)
        g_free(line->values[id]);
    g_strfreev(line->command);
    g_free(line);
}

static void append_word(GString *text, const char *word)
{
    /* OPTS are full of single quotes, and read best as they were typed. */
    bool suits_double_quotes = strchr(word, '\'') && !strpbrk(word, "\"$`\\!\n");
    g_autofree char *quoted =
        suits_double_quotes ? g_strdup_printf("\"%s\"", word) : ct_text_shell_word(word);
    g_string_append_printf(text, " %s", quoted);
}

char *ct_vtl_line_text(const CtVtlLine *line)
{
    GString *text = g_string_new(ct_vtl_verbs[line->verb]);
    if (line->name)
        append_word(text, line->name);
    for (int id = 0; id < CT_VTL_OPTION_COUNT; id++) {
        if (line->values[id])
            append_word(text, ct_vtl_options[id].name);
        if (line->values[id] && ct_vtl_options[id].value_name)
            append_word(text, line->values[id]);
    }
    return g_string_free(text, false);
}

/* `text` follows "en=": NAME or NAME:sa=N, perhaps with a comma before the next event. */
static bool add_event(const char *text, CtVtlOpts *opts, GError **error)
{
    g_autofree char *name = g_strndup(text, strlen(text) - g_str_has_suffix(text, ","));
    CtVtlEvent event = {0};
    char *setting = g_strrstr(name, ":sa=");
    const char *number = setting ? setting + strlen(":sa=") : NULL;
    if (setting && (!ct_parse_count(number, &event.sample_after) || event.sample_after == 0))
        return ct_fail(error, CT_ERROR_USAGE,
                       "sa is the sample-after value, a whole number from 1 up, not '%.200s'.", number);
    if (setting)
        *setting = '\0';
    if (!*g_strstrip(name))
        return ct_fail(error, CT_ERROR_USAGE, "en= names no event. " OPTS_EXAMPLE);
    if (opts->events->len == CT_VTL_EVENT_LIMIT)
        return ct_fail(error, CT_ERROR_USAGE, "OPTS name more than %d events.", CT_VTL_EVENT_LIMIT);
    event.name = g_steal_pointer(&name);
    g_array_append_val(opts->events, event);
    return true;
}

static bool take_setting(const char *name, const char *value, CtVtlOpts *opts, GError **error)
{
    if (g_str_equal(name, "-cal")) {
        opts->calibrates = g_ascii_strcasecmp(value, "yes") == 0;
        return opts->calibrates || g_ascii_strcasecmp(value, "no") == 0 ||
               ct_fail(error, CT_ERROR_USAGE, "-cal takes yes or no, not '%.200s'.", value);
    }
    if (g_str_equal(name, "-sb"))
        return ct_parse_count(value, &opts->buffer_kb) ||
               ct_fail(error, CT_ERROR_USAGE, "-sb takes a number of kilobytes, not '%.200s'.", value);
    char *end;
    double milliseconds = g_ascii_strtod(value, &end);
    if (*end || !(milliseconds >= 0.01 && milliseconds <= 1000))
        return ct_fail(error, CT_ERROR_USAGE, "-si takes milliseconds, from 0.01 to 1000, not '%.200s'.",
                       value);
    opts->frequency = llround(1000 / milliseconds);
    return true;
}

static void clear_event(void *event)
{
    g_free(((CtVtlEvent *)event)->name);
}

static bool take_opts(char *const *words, CtVtlOpts *opts, GError **error)
{
    static const char *const settings[] = {"-cal", "-si", "-sb", NULL};
    bool awaits_event = false;
    for (char *const *word = words; *word; word++) {
        const char *bare = *word + (**word == '-');
        if (g_str_has_prefix(bare, "en=")) {
            awaits_event = false;
            g_auto(GStrv) events = g_strsplit(bare, ",en=", -1);
            for (char **event = events; *event; event++)
                if (!add_event(*event + (event == events ? strlen("en=") : 0), opts, error))
                    return false;
        } else if (g_str_equal(*word, "-ec")) {
            awaits_event = true;
        } else if (!g_strv_contains(settings, *word)) {
            return ct_fail(error, CT_ERROR_USAGE,
                           "OPTS take -ec, en=, -cal, -si and -sb, not '%.200s'. " OPTS_EXAMPLE, *word);
        } else if (take_setting(word[0], word[1] ?: "", opts, error) && word[1]) {
            word++;
        } else {
            return false;
        }
    }
    return !awaits_event || ct_fail(error, CT_ERROR_USAGE, "-ec is followed by no event. " OPTS_EXAMPLE);
}

CtVtlOpts *ct_vtl_opts_parse(const char *text, GError **error)
{
    if (strlen(text) > CT_VTL_OPTS_LIMIT) {
        ct_fail(error, CT_ERROR_USAGE, "OPTS are longer than %d KiB.", CT_VTL_OPTS_LIMIT / 1024);
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(ct_text_after_mark(text), "\r\n", -1);
    g_autofree char *plain = g_strdelimit(g_strjoinv("\n", lines), "\r", '\n');
    g_auto(GStrv) words = split_words(plain, "OPTS", error);
    g_autoptr(CtVtlOpts) opts = g_new0(CtVtlOpts, 1);
    opts->events = g_array_new(false, false, sizeof(CtVtlEvent));
    g_array_set_clear_func(opts->events, clear_event);
    return words && take_opts(words, opts, error) ? g_steal_pointer(&opts) : NULL;
}

void ct_vtl_opts_free(CtVtlOpts *opts)
{
    g_array_unref(opts->events);
    g_free(opts);
}
