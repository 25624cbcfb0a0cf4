#include <string.h>

#include "analysis/explain/entry_table.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "events/catalogue/unknown_names.h"
#include "events/kernel_tables/import.h"

enum {
    BRIEF_CHARACTERS = 110,
};

static const CtOption events_options[] = {
    {"cpu", 0, "MODEL", "Another CPU's events: a name from --cpus, or a CPU id"},
    {"category", 0, "NAME",
     "L1, L2, LLC, DTLB, ITLB, branch, floating-point, stalls, front-end, memory, uncore or OS. May be "
     "repeated"},
    {"precise", 0, NULL, "Only events that can be sampled without skid"},
    {"metrics", 0, NULL, "List metrics instead of events"},
    {"all", 0, NULL, "Include deprecated events"},
    {"cpus", 0, NULL, "List the CPUs that --cpu knows"},
    {"import", 0, "PATH", "Store the event tables of a Linux source tarball, tree or .deb"},
    {0},
};

typedef struct {
    char *const *words;
    GArray *categories;
    bool precise;
    bool metrics;
    bool obsolete;
} Search;

static void search_clear(Search *search)
{
    g_clear_pointer(&search->categories, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static bool import_tables(const char *path, GError **error)
{
    CtImportCounts counts;
    if (!ct_import_tables(path, &counts, error))
        return false;
    g_autofree char *store = ct_store_path();
    printf("Imported %s events and %s metrics, in %u tables, to %s\n",
           ct_format_number(counts.events, CT_NUMBERS_GROUPED).text,
           ct_format_number(counts.metrics, CT_NUMBERS_GROUPED).text, counts.tables, store);
    return true;
}

static CtTable *list_cpus(CtCatalogue *catalogue)
{
    CtTable *table = ct_table_new();
    static const CtLabelHeading headings[] = {{"name"}, {"description"}, {"sources"}, {"ids"}};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        ct_table_add_heading(table, &headings[i]);
    const GPtrArray *models = ct_catalogue_models(catalogue);
    for (unsigned i = 0; i < models->len; i++) {
        const CtModel *model = models->pdata[i];
        const char *sources[4] = {0};
        const char **source = sources;
        if (model->is_imported || *model->events)
            *source++ = model->is_imported ? "kernel" : "built-in";
        if (*model->libpfm)
            *source++ = "libpfm4";
        if (source == sources)
            *source = "generic only";
        if (*model->table && !model->is_imported)
            ct_notes_add(table->notes, "The kernel's tables add events and metrics: " CT_IMPORT_COMMANDS);
        CtLabel *labels = ct_table_add_row(table)->labels;
        labels[0] = ct_table_text(table, model->name);
        labels[1] = ct_table_text(table, model->title);
        labels[2] = ct_table_list(table, sources);
        labels[3] = ct_table_text(table, model->ids);
    }
    ct_notes_add(table->title, "This machine's CPU is %s.", ct_catalogue_model(catalogue, NULL, NULL)->title);
    return table;
}

static bool passes_filters(const Search *search, const CtCategories *categories, const CtEntry *entry)
{
    return entry->is_metric == search->metrics &&
           (!search->precise || entry->precision != CT_PRECISION_NONE) &&
           ct_categories_hold(categories, search->categories, entry->name, entry->pmu);
}

/* How many of the words are not in the entry's name; -1 if one is not in its description either. */
static int distance_from(char *const *words, char *const *keys, const CtEntry *entry)
{
    int distance = 0;
    for (int i = 0; words[i]; i++) {
        if (strpbrk(keys[i], "*?") ? ct_text_matches(keys[i], entry->key)
                                   : strstr(entry->key, keys[i]) != NULL)
            continue;
        if (!strcasestr(entry->name, words[i]) && !strcasestr(entry->pmu, words[i]) &&
            !strcasestr(entry->description, words[i]))
            return -1;
        distance++;
    }
    return distance;
}

typedef struct {
    const CtEntry *entry;
    int distance;
} Match;

/* Matches by name first; then the events that every CPU has, the core's, and the others. */
static int compare_matches(const void *a, const void *b)
{
    const Match *one = a, *other = b;
    return (one->distance - other->distance)
               ?: (other->entry->source == CT_SOURCE_GENERIC) - (one->entry->source == CT_SOURCE_GENERIC)
               ?: ct_entry_is_core(other->entry) - ct_entry_is_core(one->entry)
               ?: strcmp(one->entry->key, other->entry->key);
}

static GArray *find_matches(const Search *search, const CtCategories *categories, const GPtrArray *entries)
{
    g_auto(GStrv) keys = g_new0(char *, g_strv_length((char **)search->words) + 1);
    for (int i = 0; search->words[i]; i++)
        keys[i] = ct_name_key(search->words[i]);
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(Match));
    for (unsigned i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        Match match = {entry, distance_from(search->words, keys, entry)};
        bool is_hidden = entry->is_obsolete && !search->obsolete && g_strcmp0(keys[0], entry->key) != 0;
        if (match.distance >= 0 && !is_hidden && passes_filters(search, categories, entry))
            g_array_append_val(matches, match);
    }
    g_array_sort(matches, compare_matches);
    return matches;
}

static void explain_no_match(CtCatalogue *catalogue, const CtModel *model, const Search *search,
                             CtTable *table)
{
    const char *word = search->words[0];
    g_autoptr(GPtrArray) named = word ? ct_catalogue_find(catalogue, model, word) : NULL;
    g_autoptr(GError) reason = NULL;
    if (named && named->len > 0)
        ct_notes_add(table->notes, "'clocktick explain %s' describes the %s of that name.", word,
                     ((CtEntry *)named->pdata[0])->is_metric ? "metric" : "event");
    else if (word && !search->words[1] && !search->precise && !search->metrics &&
             search->categories->len == 0)
        ct_refuse_unknown(catalogue, model, word, &reason);
    if (reason)
        ct_notes_add(table->notes, "%s: %.*s", word, (int)strcspn(reason->message, "\n"), reason->message);
}

/* One line's worth, for people; `explain` has the rest. */
static CtLabel brief_description(CtTable *table, const CtEntry *entry)
{
    g_autofree char *text = g_utf8_make_valid(entry->description, -1);
    char *end = text;
    for (int kept = 0; *end && kept < BRIEF_CHARACTERS; kept++, end = g_utf8_next_char(end))
        if (*end == '\r' || *end == '\n' || *end == '\t')
            *end = ' ';
    if (!*end)
        return ct_table_text(table, text);
    *end = '\0';
    g_autofree char *marked = g_strconcat(text, "…", NULL);
    return ct_table_text(table, marked);
}

static CtTable *list_entries(CtCatalogue *catalogue, const CtModel *model, const CtCategories *categories,
                             const Search *search, const CtStyle *style)
{
    CtTable *table = ct_entry_table_new(catalogue, model);
    g_autoptr(GPtrArray) entries = ct_catalogue_list(catalogue, model);
    g_autoptr(GArray) matches = find_matches(search, categories, entries);
    CtLabel cpus = ct_table_list(table, (const char *[]){model->name, NULL});
    for (unsigned i = 0; i < matches->len; i++) {
        const CtEntry *entry = g_array_index(matches, Match, i).entry;
        if (!ct_style_is_for_people(style)) {
            ct_entry_table_add(table, catalogue, model, categories, entry)->labels[CT_ENTRY_CPUS] = cpus;
            continue;
        }
        ct_entry_table_add_brief(table, entry)->labels[CT_ENTRY_DESCRIPTION] =
            brief_description(table, entry);
    }
    ct_table_heading(table, CT_ENTRY_PRECISE)->not_in_text = search->metrics;
    const char *kind = search->metrics ? "metric" : "event";
    if (matches->len == 0) {
        ct_notes_add(table->title, "%s: no such %ss.", model->title, kind);
        explain_no_match(catalogue, model, search, table);
        return table;
    }
    ct_notes_add(table->title, "%s: %s %s%s. 'clocktick explain NAME' says more.", model->title,
                 ct_format_number(matches->len, CT_NUMBERS_GROUPED).text, kind, matches->len == 1 ? "" : "s");
    return table;
}

static CtTable *search_catalogue(CtCatalogue *catalogue, const CtArguments *arguments, const CtStyle *style,
                                 GError **error)
{
    const CtModel *model = ct_catalogue_model(catalogue, ct_arguments_value(arguments, "cpu", NULL), error);
    if (!model)
        return NULL;
    g_autoptr(CtCategories) categories = ct_categories_load();
    g_auto(Search) search = {
        .words = ct_arguments_operands(arguments),
        .categories = ct_categories_choose(
            categories, (const char *const *)ct_arguments_values(arguments, "category"), error),
        .precise = ct_arguments_has(arguments, "precise"),
        .metrics = ct_arguments_has(arguments, "metrics"),
        .obsolete = ct_arguments_has(arguments, "all"),
    };
    return search.categories ? list_entries(catalogue, model, categories, &search, style) : NULL;
}

static int run_events(const CtArguments *arguments, GError **error)
{
    CtStyle style;
    if (!ct_view_read_style(arguments, stdout, &style, error))
        return 0;
    style.top = 0;
    if (ct_arguments_has(arguments, "import")) {
        if (*ct_arguments_operands(arguments))
            ct_fail(error, CT_ERROR_USAGE, "--import takes one path, but '%s' follows it. Name just one.",
                    *ct_arguments_operands(arguments));
        else
            import_tables(ct_arguments_value(arguments, "import", NULL), error);
        return 0;
    }
    g_autoptr(CtCatalogue) catalogue = ct_catalogue_open(error);
    if (!catalogue)
        return 0;
    g_autoptr(CtTable) table = ct_arguments_has(arguments, "cpus")
                                   ? list_cpus(catalogue)
                                   : search_catalogue(catalogue, arguments, &style, error);
    if (table && ct_catalogue_check(catalogue, error))
        ct_view_print(table, &style, stdout);
    return 0;
}

const CtCommand ct_events_command = {
    .name = "events",
    .topic = "catalogue",
    .alias = "list",
    .summary = "List and search the events of this CPU or any other",
    .usage = "[WORDS...] [OPTIONS]",
    .examples = "  clocktick events tlb miss\n"
                "  clocktick events --category stalls --cpu ivybridge\n"
                "  clocktick events --precise --cpu skylake\n"
                "  clocktick events --import linux-6.12.tar.xz\n",
    .options = {events_options, ct_format_options},
    .run = run_events,
};
