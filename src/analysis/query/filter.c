#include "analysis/query/filter.h"

#include <string.h>

#include "base/error.h"
#include "base/notes.h"
#include "base/suggest.h"
#include "base/text.h"

typedef struct {
    CtKey key;
    char *value;
    char *file; /* from "line=FILE:N", or NULL */
    int64_t number;
    bool is_number;
    bool is_negated;
    bool matched;
    GHashTable *verdicts; /* the table's own text of each label seen, to whether it matches */
} Condition;

struct CtFilter {
    GArray *conditions;
    CtTable *table;
    CtUnder *under; /* or NULL */
};

static void clear_condition(void *data)
{
    Condition *condition = data;
    g_free(condition->value);
    g_free(condition->file);
    g_hash_table_unref(condition->verdicts);
}

static bool add_condition(CtFilter *filter, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    if (g_strv_length(parts) != 2 || !*parts[1])
        return ct_fail(error, CT_ERROR_USAGE,
                       "--where takes KEY=VALUE or KEY!=VALUE, such as module=libm.so.6, not '%s'", text);
    Condition condition = {.is_negated = g_str_has_suffix(parts[0], "!")};
    parts[0][strlen(parts[0]) - condition.is_negated] = '\0';
    if (!ct_key_find(parts[0], &condition.key, error))
        return false;

    const char *colon = condition.key == CT_KEY_LINE ? strrchr(parts[1], ':') : NULL;
    const char *digits = colon ? colon + 1 : parts[1];
    bool hex = condition.key == CT_KEY_ADDRESS;
    digits += hex && g_str_has_prefix(digits, "0x") ? 2 : 0;
    condition.is_number = g_ascii_string_to_unsigned(digits, hex ? 16 : 10, 0, G_MAXUINT64,
                                                     (uint64_t *)&condition.number, NULL);
    if (ct_keys[condition.key].is_number && !condition.is_number)
        return ct_fail(error, CT_ERROR_USAGE, "--where %s takes a %s, not '%s'. Repeat --where for several.",
                       ct_key_name(condition.key), hex ? "hexadecimal address" : "number", parts[1]);
    condition.value = g_strdup(parts[1]);
    condition.file = colon ? g_strndup(parts[1], colon - parts[1]) : NULL;
    condition.verdicts = g_hash_table_new(NULL, NULL);
    g_array_append_val(filter->conditions, condition);
    return true;
}

CtFilter *ct_filter_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error)
{
    g_autoptr(CtFilter) filter = g_new(CtFilter, 1);
    *filter = (CtFilter){g_array_new(FALSE, FALSE, sizeof(Condition)), table, ct_under_new(query, results)};
    g_array_set_clear_func(filter->conditions, clear_condition);
    for (const char *const *conditions = query->where; conditions && *conditions; conditions++)
        if (!add_condition(filter, *conditions, error))
            return NULL;
    return g_steal_pointer(&filter);
}

void ct_filter_free(CtFilter *filter)
{
    g_clear_pointer(&filter->under, ct_under_free);
    g_array_unref(filter->conditions);
    g_free(filter);
}

unsigned ct_filter_needs(const CtFilter *filter)
{
    unsigned needs = filter->under ? CT_NEED_STACK : 0;
    for (guint i = 0; i < filter->conditions->len; i++)
        needs |= ct_key_need(g_array_index(filter->conditions, Condition, i).key);
    return needs;
}

CtKeySet ct_filter_keys(const CtFilter *filter)
{
    CtKeySet keys = 0;
    for (guint i = 0; i < filter->conditions->len; i++)
        keys |= CT_KEY_BIT(g_array_index(filter->conditions, Condition, i).key);
    return keys;
}

/* The label is "NAME (ID)", and either part will do. */
static bool thread_matches(const Condition *condition, const char *label)
{
    const char *id = strrchr(label, '(');
    g_autofree char *name = g_strndup(label, id - 1 - label);
    return g_str_equal(condition->value, label) || ct_text_matches(condition->value, name) ||
           (condition->is_number && g_ascii_strtoll(id + 1, NULL, 10) == condition->number);
}

static bool text_matches(const Condition *condition, const char *text)
{
    switch (condition->key) {
    case CT_KEY_FUNCTION:
        return ct_function_name_matches(condition->value, text);
    case CT_KEY_THREAD:
    case CT_KEY_PROCESS:
        return thread_matches(condition, text);
    case CT_KEY_LINE:
        return ct_tail_matches(condition->file, text, "/");
    case CT_KEY_FILE:
    case CT_KEY_RESULT:
        return ct_tail_matches(condition->value, text, "/");
    case CT_KEY_MODULE:
        return ct_text_matches(condition->value, text);
    default:
        return g_ascii_strcasecmp(condition->value, text) == 0 || ct_text_matches(condition->value, text);
    }
}

static bool label_matches(Condition *condition, CtLabel label)
{
    if (label.type != CT_LABEL_TEXT)
        return label.type != CT_LABEL_MISSING && condition->is_number && label.integer == condition->number;
    void *verdict;
    if (!g_hash_table_lookup_extended(condition->verdicts, label.text, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(text_matches(condition, label.text));
        g_hash_table_insert(condition->verdicts, (void *)label.text, verdict);
    }
    return verdict != NULL;
}

/* Tries only the conditions whose keys need no more than the CtNeed bits `known`. */
static bool accepts(CtFilter *filter, const CtPoint *point, unsigned known)
{
    CtKeySet asked = 0;
    CtKeySet met = 0;
    bool is_refused = false;
    for (guint i = 0; i < filter->conditions->len; i++) {
        Condition *condition = &g_array_index(filter->conditions, Condition, i);
        if (ct_key_need(condition->key) & ~known)
            continue;
        asked |= condition->is_negated ? 0 : CT_KEY_BIT(condition->key);
        if (label_matches(condition, ct_key_label(condition->key, point, filter->table)) &&
            (!condition->file || label_matches(condition, ct_key_label(CT_KEY_FILE, point, filter->table)))) {
            met |= CT_KEY_BIT(condition->key);
            is_refused |= condition->is_negated;
            condition->matched = true;
        }
    }
    return met == asked && !is_refused;
}

bool ct_filter_accepts(CtFilter *filter, const CtPoint *point)
{
    return (!filter->under || ct_under_accepts(filter->under, point)) && accepts(filter, point, G_MAXUINT);
}

bool ct_filter_accepts_run(CtFilter *filter, const CtPoint *point)
{
    return accepts(filter, point, 0);
}

bool ct_filter_accepts_rank(CtFilter *filter, const CtPoint *point)
{
    CtPoint of_thread = *point;
    if (accepts(filter, point, CT_NEED_THREAD))
        return true;
    for (CtId id = 1; id <= ct_result_count(point->result, CT_THREADS); id++) {
        of_thread.key.thread = id;
        if (ct_result_thread(point->result, id)->run == point->run &&
            accepts(filter, &of_thread, CT_NEED_THREAD))
            return true;
    }
    return false;
}

const CtUnder *ct_filter_under(const CtFilter *filter)
{
    return filter->under;
}

void ct_filter_add_notes(const CtFilter *filter, GPtrArray *notes)
{
    if (filter->under)
        ct_under_add_notes(filter->under, notes);
    for (guint i = 0; i < filter->conditions->len; i++) {
        const Condition *condition = &g_array_index(filter->conditions, Condition, i);
        if (condition->matched)
            continue;
        g_autofree void **seen = g_hash_table_get_keys_as_array(condition->verdicts, NULL);
        g_autofree char *suggestion = ct_suggest(condition->value, (const char *const *)seen);
        const char *key = ct_key_name(condition->key);
        ct_notes_add(notes, "Nothing measured has %s=%s.%s 'clocktick report --by %s' shows what there is.",
                     key, condition->value, suggestion, key);
    }
}
