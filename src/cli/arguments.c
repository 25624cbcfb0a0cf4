#include "cli/command.h"

#include <getopt.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/suggest.h"

struct CtArguments {
    GHashTable *values; /* option name to a NULL-terminated GPtrArray */
    char **operands;
};

enum {
    FIRST_LONG_CODE = 256,
};

static const CtOption help_option = {"help", 'h', NULL, NULL};

static GPtrArray *list_options(const CtCommand *command)
{
    GPtrArray *options = g_ptr_array_new();
    for (const CtOption *const *group = command->options; *group; group++)
        for (const CtOption *option = *group; option->name; option++)
            g_ptr_array_add(options, (void *)option);
    g_ptr_array_add(options, (void *)&help_option);
    return options;
}

bool ct_command_shows(const CtCommand *command, const CtOption *option)
{
    g_autoptr(GPtrArray) options = list_options(command);
    for (guint i = 0; options->pdata[i] != option; i++)
        if (g_str_equal(((const CtOption *)options->pdata[i])->name, option->name))
            return false;
    return option->help != NULL;
}

static const CtOption *find_option(const GPtrArray *options, int code)
{
    for (guint i = 0; i < options->len; i++) {
        const CtOption *option = options->pdata[i];
        if (code == FIRST_LONG_CODE + (int)i || (code && code == option->letter))
            return option;
    }
    return NULL;
}

/* What to type for an option of perf's, or NULL. */
static const char *perf_equivalent(const CtCommand *command, const char *typed)
{
    static const struct {
        const char *command, *option, *advice;
    } habits[] = {
        {"report", "--children", "--tree shows what each function costs with its callees."},
        {"report", "--no-children", "Without --tree, a function's cost already leaves out its callees."},
        {"report", "-g", "--tree and --callers show the call stacks."},
        {"report", "-n", "--show samples shows the counts of samples."},
        {"report", "-s", "--by chooses what the rows are."},
        {"report", "-o", "It writes to standard output; 'clocktick export -o FILE' writes a page."},
        {"isa", "-g", "Exact counts have no call stacks; 'clocktick record -g' samples them."},
        {"isa", "-e", "It counts instructions alone; 'clocktick record -e' and 'stat -e' take events."},
        {"stat", "-x", "--format csv gives separated values."},
        {"stat", "-j", "--format json gives JSON."},
        {"stat", "--json", "--format json gives JSON."},
        {"stat", "--topdown", "--analysis topdown does that."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++)
        if (g_str_equal(habits[i].command, command->name) &&
            (typed[1] == '-' ? g_str_equal(typed, habits[i].option)
                             : g_str_has_prefix(typed, habits[i].option)))
            return habits[i].advice;
    return NULL;
}

static bool refuse_unknown(const CtCommand *command, const GPtrArray *options, const char *word,
                           GError **error)
{
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const char *advice = perf_equivalent(command, typed);
    if (advice)
        return ct_fail(error, CT_ERROR_USAGE, "%s has no option '%s'. %s", command->name, typed, advice);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(options->len, g_free, TRUE);
    for (guint i = 0; i < options->len; i++)
        g_ptr_array_add(names, g_strconcat("--", ((const CtOption *)options->pdata[i])->name, NULL));
    g_autofree char *suggestion = ct_suggest(typed, (const char *const *)names->pdata);
    return ct_fail(error, CT_ERROR_USAGE, "%s has no option '%s'.%s 'clocktick %s --help' lists them.",
                   command->name, typed, suggestion, command->name);
}

/* The word that getopt was looking at: it steps over operands to reach it. */
static const char *option_word(char **argv, int from)
{
    while (argv[from][0] != '-' || argv[from][1] == '\0')
        from++;
    return argv[from];
}

void ct_arguments_add(CtArguments *arguments, const char *name, const char *value)
{
    GPtrArray *values = g_hash_table_lookup(arguments->values, name);
    if (!values) {
        values = g_ptr_array_new_null_terminated(1, NULL, TRUE);
        g_hash_table_insert(arguments->values, (void *)name, values);
    }
    g_ptr_array_add(values, (void *)value);
}

static bool take_option(const CtCommand *command, const GPtrArray *options, int code, char **argv, int from,
                        CtArguments *arguments, GError **error)
{
    const char *word = option_word(argv, from);
    bool refused = code == '?' || code == ':';
    const CtOption *option = find_option(options, refused ? optopt : code);
    /* getopt takes abbreviations, which any new option could break in a script. */
    if (!option || (g_str_has_prefix(word, "--") && strcspn(word + 2, "=") != strlen(option->name)))
        return refuse_unknown(command, options, word, error);
    if (code == ':')
        return ct_fail(error, CT_ERROR_USAGE, "%s needs a value: --%s %s", word, option->name,
                       option->value_name);
    if (code == '?')
        return ct_fail(error, CT_ERROR_USAGE, "--%s takes no value", option->name);

    ct_arguments_add(arguments, option->name, option->value_name ? optarg : "");
    while (g_strcmp0(option->value_name, CT_SEVERAL_FILES) == 0 && argv[optind] && argv[optind][0] != '-')
        ct_arguments_add(arguments, option->name, argv[optind++]);
    return true;
}

CtArguments *ct_arguments_parse(const CtCommand *command, int argc, char **argv, GError **error)
{
    g_autoptr(GPtrArray) options = list_options(command);
    g_autofree struct option *long_options = g_new0(struct option, options->len + 1);
    g_autoptr(GString) letters = g_string_new(command->runs_program ? "+:" : ":");
    for (guint i = 0; i < options->len; i++) {
        const CtOption *option = options->pdata[i];
        long_options[i] =
            (struct option){option->name, option->value_name != NULL, NULL, FIRST_LONG_CODE + i};
        if (option->letter)
            g_string_append_printf(letters, "%c%s", option->letter, option->value_name ? ":" : "");
    }

    g_autoptr(CtArguments) arguments = g_new0(CtArguments, 1);
    arguments->values =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    optind = 0;
    for (;;) {
        int from = MAX(optind, 1);
        int code = getopt_long(argc, argv, letters->str, long_options, NULL);
        if (code == -1)
            break;
        if (!take_option(command, options, code, argv, from, arguments, error))
            return NULL;
    }
    for (int i = 0; i < CT_IMPLIED_LIMIT && command->implied[i]; i++)
        ct_arguments_add(arguments, command->implied[i], "");
    arguments->operands = argv + optind;
    return g_steal_pointer(&arguments);
}

void ct_arguments_free(CtArguments *arguments)
{
    g_hash_table_unref(arguments->values);
    g_free(arguments);
}

bool ct_arguments_has(const CtArguments *arguments, const char *name)
{
    return g_hash_table_contains(arguments->values, name);
}

const char *ct_arguments_value(const CtArguments *arguments, const char *name, const char *fallback)
{
    const GPtrArray *values = g_hash_table_lookup(arguments->values, name);
    return values ? values->pdata[values->len - 1] : fallback;
}

char *const *ct_arguments_values(const CtArguments *arguments, const char *name)
{
    static char *const none[] = {NULL};
    const GPtrArray *values = g_hash_table_lookup(arguments->values, name);
    return values ? (char *const *)values->pdata : none;
}

char *const *ct_arguments_operands(const CtArguments *arguments)
{
    return arguments->operands;
}

bool ct_arguments_count(const CtArguments *arguments, const char *name, uint64_t least, uint64_t most,
                        uint64_t *count, GError **error)
{
    const char *text = ct_arguments_value(arguments, name, NULL);
    if (!text)
        return true;
    if (!ct_parse_count(text, count))
        return ct_fail(error, CT_ERROR_USAGE, "--%s takes a whole number, such as 1000, 2e6 or 2M, not '%s'",
                       name, text);
    if (*count < least || *count > most)
        return ct_fail(error, CT_ERROR_USAGE, "--%s must be at %s %" G_GUINT64_FORMAT ", not %s", name,
                       *count < least ? "least" : "most", *count < least ? least : most, text);
    return true;
}

bool ct_arguments_check_folders(const CtArguments *arguments, const char *name, GError **error)
{
    for (char *const *value = ct_arguments_values(arguments, name); *value; value++)
        if (!g_file_test(*value, G_FILE_TEST_IS_DIR))
            return ct_fail(error, CT_ERROR_USAGE, "--%s takes a folder, and '%s' is not one.", name, *value);
    return true;
}

bool ct_arguments_seconds(const CtArguments *arguments, const char *name, double *seconds, GError **error)
{
    const char *text = ct_arguments_value(arguments, name, NULL);
    if (text && !ct_parse_seconds(text, seconds))
        return ct_fail(error, CT_ERROR_USAGE, "--%s takes seconds, such as 2, 0.5, 500ms or 10m, not '%s'",
                       name, text);
    return true;
}

bool ct_arguments_choice(const CtArguments *arguments, const char *name, const char *const *choices,
                         int *index, GError **error)
{
    const char *text = ct_arguments_value(arguments, name, NULL);
    if (!text)
        return true;
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *suggestion = ct_suggest(text, choices);
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    return ct_fail(error, CT_ERROR_USAGE, "--%s cannot be '%s'.%s The choices are %s.", name, text,
                   suggestion, all);
}
