#include "analysis/annotate/function_choice.h"

#include <string.h>

#include "analysis/query/filter.h"
#include "analysis/query/run.h"
#include "base/brief_name.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/order.h"
#include "base/suggest.h"
#include "symbols/known_names.h"

enum {
    LISTED_NAME_LIMIT = 8,
};

bool ct_function_includes(const char *function, const char *name)
{
    if (!g_str_has_prefix(name, function))
        return false;
    const char *rest = name + strlen(function);
    return !*rest ||
           ((*rest == '(' || g_str_has_prefix(rest, " [")) && strlen(function) >= ct_name_stem_length(name));
}

static GHashTable *new_name_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void add_name(GHashTable *names, const char *name)
{
    if (!g_hash_table_contains(names, name))
        g_hash_table_add(names, g_strdup(name));
}

typedef void NameVisitor(const char *name, const char *host, CtId id, void *data);

/* Each function's own name, and those of the functions that were inlined into it. */
static void visit_names(const CtQuery *query, CtResult *result, NameVisitor *visit, void *data)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_FUNCTIONS); id++) {
        const char *host = ct_result_function(result, id)->name;
        visit(host, host, id, data);
        const CtBody *body = query->no_inline ? NULL : ct_result_body(result, id);
        for (size_t i = 0; body && i < body->inline_count; i++)
            visit(body->inlines[i].name, host, id, data);
    }
}

static void add_host_if_chosen(const char *name, const char *host, CtId id, void *data)
{
    CtFunctionChoice *choice = data;
    if (!ct_function_includes(choice->name, name))
        return;
    add_name(choice->hosts, host);
    if (!choice->function)
        choice->function = id;
}

static void collect_name(const char *name, const char *host G_GNUC_UNUSED, CtId id G_GNUC_UNUSED, void *names)
{
    add_name(names, name);
}

static GPtrArray *sorted_names(GHashTable *names)
{
    GPtrArray *sorted = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        g_ptr_array_add(sorted, name);
    g_ptr_array_sort(sorted, ct_compare_strings);
    return sorted;
}

/* Whether all that follows the first `length` bytes is the template arguments of the function itself. */
static bool ends_in_own_arguments(const char *name, size_t length)
{
    return name[length] == '<' && g_str_has_suffix(name, ">") && !strstr(name, ">::");
}

/* Whether `typed` is the name without some of its scopes or its template arguments. */
static bool abbreviates(const char *typed, const char *name)
{
    size_t length = strlen(typed);
    for (const char *part = name; part;) {
        if (g_ascii_strncasecmp(part, typed, length) == 0 &&
            (!part[length] || ends_in_own_arguments(part, length)))
            return true;
        part = strstr(part, "::");
        part = part ? part + strlen("::") : NULL;
    }
    return false;
}

static char *quoted_list(const GPtrArray *names)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, LISTED_NAME_LIMIT); i++)
        g_string_append_printf(list, "%s'%s'", i ? ", " : "", (char *)names->pdata[i]);
    if (names->len > LISTED_NAME_LIMIT)
        g_string_append_printf(list, " and %u more", names->len - LISTED_NAME_LIMIT);
    return g_string_free(list, false);
}

static char *without_region(const char *name)
{
    const char *region = strstr(name, CT_REGION_MARK);
    return region ? g_strndup(name, region - name) : g_strdup(name);
}

/* A misspelling is far from a whole name with scopes, but near its last part. */
static char *suggest_name(const char *typed, const GPtrArray *names)
{
    CtSuggestion suggestion = {.typed = typed};
    g_autoptr(GHashTable) offered = new_name_set();
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const char *scope_end = strstr(typed, "::") ? NULL : g_strrstr(name, "::");
        const char *part = scope_end ? scope_end + strlen("::") : name;
        g_autofree char *stem = without_region(part);
        if (g_hash_table_contains(offered, stem))
            continue;
        ct_suggestion_offer(&suggestion, stem);
        g_hash_table_add(offered, g_steal_pointer(&stem));
    }
    return ct_suggestion_sentence(&suggestion);
}

/* The one name that `typed` is short for. */
static char *complete_name(const char *typed, const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) fitting = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = without_region(names->pdata[i]);
        g_autofree char *stem = g_strndup(name, ct_name_stem_length(name));
        char **fit = abbreviates(typed, stem) || ct_function_name_matches(typed, stem) ? &stem : &name;
        if ((fit == &stem || ct_function_name_matches(typed, name)) &&
            !g_ptr_array_find_with_equal_func(fitting, *fit, g_str_equal, NULL))
            g_ptr_array_add(fitting, g_steal_pointer(fit));
    }
    g_autofree char *public_name = ct_public_name(typed);
    if (g_ptr_array_find_with_equal_func(fitting, public_name, g_str_equal, NULL) &&
        !g_str_equal(typed, public_name))
        return g_steal_pointer(&public_name);
    if (fitting->len == 1)
        return g_strdup(fitting->pdata[0]);
    g_autofree char *hint = fitting->len > 1 ? quoted_list(fitting) : suggest_name(typed, names);
    if (fitting->len > 1)
        ct_fail(error, CT_ERROR_USAGE, "'%s' fits several functions: %s. Give one of them in full.", typed,
                hint);
    else
        ct_fail(error, CT_ERROR_USAGE,
                "the result has no function '%s'.%s It holds only the functions that were hit; 'clocktick "
                "report --top 0' lists them.",
                typed, hint);
    return NULL;
}

/* Passes over functions without code, unless none has any. */
static char *hottest_name(const CtQuery *query, CtResults *results, GPtrArray *notes, GError **error)
{
    CtQuery by_function = *query;
    by_function.by = "function";
    static const char *const keys[] = {"address", "function", "module", NULL}; /* these say nothing of heat */
    if (query->sort && g_strv_contains(keys, query->sort))
        by_function.sort = NULL;
    g_autoptr(CtTable) table = ct_query_run(&by_function, results, error);
    if (!table)
        return NULL;
    /* The code of a wait is one system call, with nothing to learn from it. */
    if (!by_function.sort && table->columns->len > 1 && ct_table_find_column(table, CT_WALL_CLOCK) == 0 &&
        !ct_table_sort(table, ct_table_column(table, 1)->name, error))
        return NULL;
    int heading = ct_table_find_heading(table, "function");
    const char *hottest = NULL;
    bool is_nameless = false;
    for (guint i = 0; i < table->rows->len; i++) {
        const CtRow *row = table->rows->pdata[i];
        if (!row->function)
            continue;
        CtResult *result = ct_results_get(results, row->result, error);
        if (!result)
            return NULL;
        const char *name = row->labels[heading].text;
        if (ct_result_body(result, row->function)->code_size == 0) {
            is_nameless |= !hottest && ct_result_function(result, row->function)->kind == CT_FUNCTION_UNKNOWN;
            hottest = hottest ? hottest : name;
            continue;
        }
        if (hottest)
            ct_notes_add(notes, "%s is hotter, but the result has no code for it.", hottest);
        return g_strdup(name);
    }
    if (is_nameless) {
        ct_fail(error, CT_ERROR_INPUT,
                "there is nothing to annotate: the result has no symbols for its hottest code, and no code "
                "for any function that was hit. 'clocktick report' "
                "says what is missing, and 'clocktick report --by address' shows where the samples fell.");
        return NULL;
    }
    bool is_filtered =
        (query->where && *query->where) || ct_query_has_under(query) || query->from || query->to;
    if (!hottest)
        ct_fail(error, CT_ERROR_INPUT, "there is nothing to annotate: %s",
                is_filtered
                    ? "no samples pass the filters. Widen --where, --under or --time."
                    : "the result has no samples in any function. Use 'clocktick record' on a longer run, or "
                      "raise its -F.");
    return g_strdup(hottest);
}

/* A shortened name from a report may stand for several instances of a template. NULL if it has no samples. */
static char *hottest_instance(const CtQuery *query, CtResults *results, const char *typed, GPtrArray *notes)
{
    g_autofree char *condition = g_strconcat("function=", typed, NULL);
    CtQuery instances = *query;
    instances.where = (const char *[]){condition, NULL};
    char *name = hottest_name(&instances, results, notes, NULL);
    if (name)
        ct_notes_add(notes, "This is the hottest function that '%s' stands for.", typed);
    return name;
}

bool ct_function_choose(const CtQuery *query, CtResults *results, const char *typed, GPtrArray *notes,
                        CtFunctionChoice *choice, GError **error)
{
    *choice = (CtFunctionChoice){
        .name = typed ? g_strdup(typed) : hottest_name(query, results, notes, error),
        .hosts = new_name_set(),
    };
    CtResult *result = choice->name ? ct_results_get(results, 0, error) : NULL;
    if (!result)
        return false;
    visit_names(query, result, add_host_if_chosen, choice);
    if (choice->function)
        return true;
    g_autoptr(GHashTable) name_set = new_name_set();
    visit_names(query, result, collect_name, name_set);
    g_autoptr(GPtrArray) names = sorted_names(name_set);
    char *name =
        ct_name_is_elided(choice->name) ? hottest_instance(query, results, choice->name, notes) : NULL;
    name = name ? name : complete_name(choice->name, names, error);
    if (!name)
        return false;
    g_free(choice->name);
    choice->name = name;
    visit_names(query, result, add_host_if_chosen, choice);
    return true;
}

void ct_function_choice_clear(CtFunctionChoice *choice)
{
    g_clear_pointer(&choice->name, g_free);
    g_clear_pointer(&choice->hosts, g_hash_table_unref);
}
