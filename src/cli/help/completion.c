#include "cli/help/completion.h"

#include <stdio.h>

#include "analysis/query/keys.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help/topics.h"
#include "cli/vtl/line.h"
#include "cli/vtl/project.h"
#include "events/analyses/analysis.h"
#include "events/catalogue/catalogue.h"
#include "events/catalogue/category.h"
#include "result/reader.h"

typedef struct {
    char **words;     /* those before the one in hand, from the program's name on */
    const char *stem; /* what has been typed of the name in hand, which may be only the end of a word */
    const char *kind;
    GPtrArray *offers; /* strings, owned */
} Completion;

/* The last word may be empty, or have a quote still open. */
static GStrv split_line(const char *line)
{
    static const char *const closings[] = {"", "'", "\""};
    GStrv words = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(closings) && !words; i++) {
        g_autofree char *closed = g_strconcat(line, closings[i], "''", NULL);
        g_shell_parse_argv(closed, NULL, &words, NULL);
    }
    return words;
}

static void offer(Completion *completion, const char *name, const char *suffix)
{
    if (g_ascii_strncasecmp(name, completion->stem, strlen(completion->stem)) != 0)
        return;
    g_autofree char *printable = ct_text_printable(name);
    if (g_str_equal(name, printable))
        g_ptr_array_add(completion->offers, g_strconcat(name, suffix, NULL));
}

static void offer_all(Completion *completion, const char *const *names)
{
    for (; *names; names++)
        offer(completion, *names, "");
}

/* Narrows the stem to the last item of a list. */
static void take_last_item(Completion *completion, const char *separators)
{
    for (const char *at; (at = strpbrk(completion->stem, separators));)
        completion->stem = at + 1;
}

static const char *value_given(const Completion *completion, const char *option)
{
    for (char **word = completion->words; *word; word++) {
        if (g_str_equal(*word, option))
            return word[1];
        if (g_str_has_prefix(*word, option) && (*word)[strlen(option)] == '=')
            return *word + strlen(option) + 1;
    }
    return NULL;
}

/* Those of --cpu, if the line has one. */
static void offer_entries(Completion *completion, bool events, bool metrics)
{
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(NULL);
    const CtModel *model =
        catalogue ? ct_catalogue_model(catalogue, value_given(completion, "--cpu"), NULL) : NULL;
    g_autoptr(GPtrArray) entries = model ? ct_catalogue_list(catalogue, model) : NULL;
    for (guint i = 0; entries && i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        if (!entry->is_obsolete && (entry->is_metric ? metrics : events))
            offer(completion, entry->name, "");
    }
}

static void offer_events(Completion *completion)
{
    take_last_item(completion, ",{");
    offer_entries(completion, true, false);
}

static void offer_metrics(Completion *completion)
{
    offer_entries(completion, false, true);
}

static void offer_models(Completion *completion)
{
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(NULL);
    const GPtrArray *models = catalogue ? ct_catalogue_models(catalogue) : NULL;
    for (guint i = 0; models && i < models->len; i++)
        offer(completion, ((const CtModel *)models->pdata[i])->name, "");
}

static void offer_categories(Completion *completion)
{
    take_last_item(completion, ",");
    g_autoptr(CtCategories) categories = ct_categories_load();
    g_auto(GStrv) names = ct_categories_names(categories);
    offer_all(completion, (const char *const *)names);
}

static void offer_analyses(Completion *completion)
{
    g_auto(GStrv) names = ct_analysis_names();
    offer_all(completion, (const char *const *)names);
    if (completion->offers->len == 0) /* a file of the user's own */
        completion->kind = "files";
}

static void offer_keys(Completion *completion)
{
    take_last_item(completion, ",");
    for (CtKey key = 0; key < CT_KEY_START; key++)
        offer(completion, ct_key_name(key), "");
}

static char *name_of_entity(const CtResult *result, CtEntity entity, CtId id)
{
    if (entity == CT_MODULES)
        return g_path_get_basename(ct_result_module(result, id)->path);
    if (entity == CT_EVENTS)
        return g_strdup(ct_result_event(result, id)->name);
    return g_strdup(ct_result_function(result, id)->name);
}

/* From the result that the line names, or else the usual one. */
static void offer_stored(Completion *completion, CtEntity entity)
{
    const char *path = CT_DEFAULT_RESULT;
    for (char **word = completion->words; *word; word++)
        if (g_str_has_suffix(*word, ".ctk"))
            path = *word;
    g_autoptr(CtResult) result = ct_result_open(path, NULL);
    for (CtId id = 1; result && id <= ct_result_count(result, entity); id++) {
        g_autofree char *name = name_of_entity(result, entity, id);
        if (*name != '[')
            offer(completion, name, "");
        const CtBody *body = entity == CT_FUNCTIONS ? ct_result_body(result, id) : NULL;
        for (size_t i = 0; body && i < body->inline_count; i++)
            offer(completion, body->inlines[i].name, "");
    }
}

static void offer_functions(Completion *completion)
{
    offer_stored(completion, CT_FUNCTIONS);
}

static void offer_columns(Completion *completion)
{
    take_last_item(completion, ",");
    offer_stored(completion, CT_EVENTS);
}

static void offer_conditions(Completion *completion)
{
    const char *condition = completion->stem;
    take_last_item(completion, "=");
    if (g_str_has_prefix(condition, "function="))
        offer_stored(completion, CT_FUNCTIONS);
    else if (g_str_has_prefix(condition, "module="))
        offer_stored(completion, CT_MODULES);
    for (CtKey key = 0; completion->stem == condition && key < CT_KEY_TOTAL; key++)
        offer(completion, ct_key_name(key), "=");
}

static void offer_opts(Completion *completion)
{
    take_last_item(completion, " ");
    if (!strstr(completion->stem, "en=")) {
        offer_all(completion, (const char *[]){"-ec", "-cal", "-si", "-sb", "en=", NULL});
        return;
    }
    take_last_item(completion, "='");
    offer_entries(completion, true, false);
}

static void offer_values(Completion *completion, const char *option, const char *value_name)
{
    static const struct {
        const char *option;
        void (*offer)(Completion *completion);
        const char *choices[7];
    } sources[] = {
        {"event", offer_events},
        {"metric", offer_metrics},
        {"analysis", offer_analyses},
        {"cpu", offer_models},
        {"category", offer_categories},
        {"by", offer_keys},
        {"where", offer_conditions},
        {"function", offer_functions},
        {"callers", offer_functions},
        {"under", offer_functions},
        {"columns", offer_columns},
        {"sort", offer_columns},
        {"-o", offer_opts},
        {"-c", .choices = {"sampling", "callgraph"}},
        {"axis", .choices = {"time", "instructions"}},
        {"format", .choices = {"text", "csv", "json", "markdown", "latex", "svg"}},
        {"numbers", .choices = {"si", "sci", "grouped", "plain"}},
        {"show", .choices = {"events", "samples", "percent", "bar"}},
        {"skid", .choices = {"corrected", "raw"}},
        {"syntax", .choices = {"intel", "att"}},
        {"to", .choices = {"html", "folded", "pprof", "perfetto"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (!g_str_equal(option, sources[i].option))
            continue;
        offer_all(completion, sources[i].choices);
        if (sources[i].offer)
            sources[i].offer(completion);
    }
    if (g_strv_contains((const char *[]){"FILE", CT_SEVERAL_FILES, "OUT", "PATH", "MODULE", NULL},
                        value_name))
        completion->kind = "files";
    else if (g_str_equal(value_name, "DIR"))
        completion->kind = "folders";
    else if (g_str_has_prefix(value_name, "PROG"))
        completion->kind = "programs";
}

/* By `name` or, if that is NULL, by `letter`. */
static const CtOption *find_valued_option(const CtCommand *command, const char *name, char letter)
{
    for (const CtOption *const *group = command->options; *group; group++) {
        for (const CtOption *option = *group; option->name; option++) {
            bool matches = name ? g_str_equal(name, option->name) : letter == option->letter;
            if (matches && option->value_name)
                return option;
        }
    }
    return NULL;
}

/* The option that `word` ends with, if that takes a value. `value` is set to what of the word is that. */
static const CtOption *valued_option(const CtCommand *command, const char *word, const char **value)
{
    if (g_str_has_prefix(word, "--")) {
        g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
        const CtOption *option = find_valued_option(command, name, 0);
        const char *equals = strchr(word, '=');
        if (option)
            *value = equals ? equals + 1 : NULL;
        return option;
    }
    for (const char *letter = word + 1; *word == '-' && *letter; letter++) {
        const CtOption *option = find_valued_option(command, NULL, *letter);
        if (option) {
            *value = letter[1] ? letter + 1 : NULL;
            return option;
        }
    }
    return NULL;
}

static void offer_commands(Completion *completion)
{
    for (const CtCommand *const *command = ct_commands; *command; command++)
        offer(completion, (*command)->name, "");
}

static void offer_options(Completion *completion, const CtCommand *command)
{
    offer(completion, "--help", "");
    for (const CtOption *const *group = command->options; *group; group++) {
        for (const CtOption *option = *group; option->name; option++) {
            g_autofree char *spelling = g_strconcat("--", option->name, NULL);
            if (ct_command_shows(command, option))
                offer(completion, spelling, "");
        }
    }
}

static void offer_operands(Completion *completion, const CtCommand *command, guint earlier)
{
    if (command == &ct_help_command) {
        offer_commands(completion);
        for (const CtTopic *topic = ct_topics; topic->name; topic++)
            offer(completion, topic->name, "");
    } else if (command == &ct_analyses_command) {
        offer_analyses(completion);
    } else if (command == &ct_explain_command || command == &ct_events_command) {
        offer_entries(completion, true, command == &ct_explain_command);
    } else {
        completion->kind = command->runs_program && earlier == 0 ? "programs" : "files";
    }
}

static void complete_command(Completion *completion, const CtCommand *command)
{
    const CtOption *awaiting = NULL;
    const char *value = NULL;
    bool takes_options = true;
    guint operands = 0;
    for (char **word = completion->words + 2; *word; word++) {
        if (awaiting) {
            awaiting = NULL;
        } else if (!takes_options || **word != '-') {
            operands++;
            takes_options &= !command->runs_program;
        } else {
            const CtOption *option = valued_option(command, *word, &value);
            awaiting = value ? NULL : option;
            takes_options = !g_str_equal(*word, "--");
        }
    }
    const CtOption *joined =
        takes_options && !awaiting ? valued_option(command, completion->stem, &value) : NULL;
    if (joined && value) {
        completion->stem = value;
        awaiting = joined;
    }
    if (awaiting)
        offer_values(completion, awaiting->name, awaiting->value_name);
    else if (takes_options && *completion->stem == '-')
        offer_options(completion, command);
    else
        offer_operands(completion, command, operands);
}

static void offer_activities(Completion *completion, bool with_results)
{
    g_autoptr(GArray) ids = ct_vtl_activities();
    for (guint i = 0; i < ids->len; i++) {
        CtVtlId id = g_array_index(ids, CtVtlId, i);
        g_autofree char *text = ct_vtl_id_text(id);
        offer(completion, text, "");
        g_autoptr(CtVtlLine) definition = id.result ? NULL : ct_vtl_definition(id, NULL);
        if (definition && definition->name)
            offer(completion, definition->name, "");
        g_autoptr(GArray) results = with_results && !id.result ? ct_vtl_results(id) : NULL;
        if (results)
            g_array_append_vals(ids, results->data, results->len);
    }
}

static void complete_vtl(Completion *completion)
{
    const char *verb = completion->words[1], *last = completion->words[g_strv_length(completion->words) - 1];
    const CtVtlOption *const end = ct_vtl_options + CT_VTL_OPTION_COUNT;
    for (const CtVtlOption *option = ct_vtl_options; option < end; option++) {
        if (g_str_equal(verb, ct_vtl_verbs[option->verb]) && option->value_name &&
            (g_str_equal(last, option->name) || g_strcmp0(last, option->long_name) == 0)) {
            offer_values(completion, option->name, option->value_name);
            return;
        }
    }
    for (const CtVtlOption *option = ct_vtl_options; *completion->stem == '-' && option < end; option++)
        if (g_str_equal(verb, ct_vtl_verbs[option->verb]))
            offer_all(completion, (const char *[]){option->name, option->long_name, NULL});
    if (g_str_equal(verb, "activity"))
        offer(completion, "run", "");
    else if (!g_str_equal(verb, "query"))
        offer_activities(completion, !g_str_equal(verb, "run"));
}

static void complete(Completion *completion)
{
    g_autofree char *program = g_path_get_basename(completion->words[0]);
    const char *verb = completion->words[1];
    const CtCommand *command = verb ? ct_command_find(verb, NULL) : NULL;
    if (g_str_equal(program, "vtl") && verb)
        complete_vtl(completion);
    else if (g_str_equal(program, "vtl"))
        offer_all(completion, ct_vtl_verbs);
    else if (command)
        complete_command(completion, command);
    else if (!verb && *completion->stem == '-')
        offer_all(completion, (const char *[]){"--help", "--version", NULL});
    else if (!verb)
        offer_commands(completion);
}

/* Names in another letter case are offered only if there are no others: the shell would otherwise cut what
 * was typed back to the little that they all share. */
static void print_offers(const Completion *completion, const char *word, const char *replaced)
{
    bool case_matches = false;
    for (guint i = 0; i < completion->offers->len; i++)
        case_matches |= g_str_has_prefix(completion->offers->pdata[i], completion->stem);
    size_t kept = g_str_has_suffix(word, replaced) ? strlen(word) - strlen(replaced) : 0;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < completion->offers->len; i++) {
        char *name = completion->offers->pdata[i];
        g_autofree char *whole = g_strdup_printf("%.*s%s", (int)(completion->stem - word), word, name);
        if ((!case_matches || g_str_has_prefix(name, completion->stem)) && g_hash_table_add(seen, name))
            puts(whole + kept);
    }
}

void ct_completion_print(const char *line, const char *replaced)
{
    g_auto(GStrv) words = split_line(line);
    guint count = words ? g_strv_length(words) : 0;
    if (count < 2)
        return;
    g_autofree char *word = g_steal_pointer(&words[count - 1]);
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func(g_free);
    Completion completion = {words, word, "words", offers};
    complete(&completion);
    puts(completion.kind);
    print_offers(&completion, word, replaced);
}
