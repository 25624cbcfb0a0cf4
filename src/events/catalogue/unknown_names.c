#include "events/catalogue/unknown_names.h"

#include <stdio.h>
#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "base/suggest.h"
#include "events/generic.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"

enum {
    MODELS_NAMED = 8,
    MASKS_NAMED = 40,
};

static void append_item(GString *list, const char *item, unsigned index, unsigned count, unsigned most)
{
    if (index < most)
        g_string_append_printf(list, "%s%s", index == 0 ? "" : index + 1 == count ? " and " : ", ", item);
    else if (index == most)
        g_string_append_printf(list, " and %u more", count - most);
}

char *ct_list_models(const GPtrArray *models, unsigned most)
{
    GString *list = g_string_new(NULL);
    for (unsigned i = 0; i < models->len; i++)
        append_item(list, ((const CtModel *)models->pdata[i])->title, i, models->len, most);
    return g_string_free(list, FALSE);
}

static void append_masks(GString *message, const GPtrArray *masks)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; i < masks->len; i++) {
        const char *name = ((const CtEntry *)masks->pdata[i])->name;
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, (char *)name);
    }
    for (unsigned i = 0; i < names->len; i++)
        append_item(message, names->pdata[i], i, names->len, MASKS_NAMED);
    g_string_append_c(message, '.');
}

static bool group_has(char **events, const char *key)
{
    for (; *events; events++) {
        g_autofree char *other = ct_name_key(*events);
        if (ct_key_is_in(other, key))
            return true;
    }
    return false;
}

static bool append_equivalent(GString *message, CtCatalogue *catalogue, const CtModel *model, const char *key)
{
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_equivalents);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        g_auto(GStrv) events = ct_data_words(file, *group, "events");
        if (!group_has(events, key))
            continue;
        for (char **event = events; *event; event++) {
            g_autoptr(GPtrArray) found = ct_catalogue_find(catalogue, model, *event);
            if (found->len == 0)
                continue;
            g_autofree char *caveat = ct_data_value(file, *group, "caveat");
            g_string_append_printf(message, " The nearest equivalent here, for %s, is %s.%s%s", *group,
                                   ((const CtEntry *)found->pdata[0])->name, caveat ? " " : "", caveat ?: "");
            return true;
        }
    }
    return false;
}

/* Shared words for it, and the entry's other words against it. */
static int likeness(char **words, const CtEntry *entry)
{
    int shared = 0, total = 0;
    for (const char *word = entry->key; *word; total++) {
        size_t length = strcspn(word, "_");
        for (char **wanted = words; *wanted; wanted++)
            if (strncmp(*wanted, word, length) == 0 && !(*wanted)[length]) {
                shared++;
                break;
            }
        word += length + (word[length] == '_');
    }
    return 2 * shared > (int)g_strv_length(words) ? 2 * shared - (total - shared) : 0;
}

/* The entry that has most of a key's words, or NULL. */
static const CtEntry *most_alike(const GPtrArray *entries, const char *key)
{
    g_auto(GStrv) words = g_strsplit(key, "_", -1);
    const CtEntry *best = NULL;
    int best_likeness = 0;
    for (unsigned i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        int this_likeness = entry->is_obsolete ? 0 : likeness(words, entry);
        if (this_likeness > best_likeness) {
            best = entry;
            best_likeness = this_likeness;
        }
    }
    return best;
}

/* What is known to lack an event, in front of the CPU's title. */
static const char *table_prefix(const CtModel *model)
{
    if (model->is_imported || !*model->ids)
        return "";
    return *model->libpfm ? "libpfm4's table for " : "the short list for ";
}

static void append_owners(GString *message, const CtEntry *entry, const CtModel *model,
                          const GPtrArray *owners)
{
    /* Without any table of this CPU's own, nothing says that it lacks the event. */
    bool is_known = model->is_imported || *model->libpfm || !*model->ids;
    g_string_append_printf(message, "it is another CPU's %s%s.", entry->is_metric ? "metric" : "event",
                           is_known ? "" : ", as far as is known");
    g_autofree char *list = ct_list_models(owners, MODELS_NAMED);
    g_string_append_printf(message, " %s %s it, but %s%s does not.", list, owners->len == 1 ? "has" : "have",
                           table_prefix(model), model->title);
}

static void describe_foreign(GString *message, CtCatalogue *catalogue, const CtModel *model, const char *name,
                             const GPtrArray *owners)
{
    const CtModel *owner = owners->pdata[0];
    g_autoptr(GPtrArray) named = ct_catalogue_find(catalogue, owner, name);
    bool is_family = named->len == 0;
    g_autoptr(GPtrArray) theirs =
        is_family ? ct_catalogue_masks(catalogue, owner, name) : g_ptr_array_ref(named);
    const CtEntry *entry = theirs->pdata[0];
    append_owners(message, entry, model, owners);
    if (is_family) {
        g_string_append(message, " There it needs a mask: ");
        append_masks(message, theirs);
    }
    if (!entry->is_metric && !ct_entry_can_sample(entry))
        g_string_append(message,
                        " It is an uncore event, which 'clocktick stat -a' counts for a whole socket and "
                        "which cannot be sampled.");
    g_autofree char *key = ct_name_key(name);
    if (!append_equivalent(message, catalogue, model, key)) {
        g_autoptr(GPtrArray) ours = ct_catalogue_list(catalogue, model);
        const CtEntry *alike = most_alike(ours, key);
        if (alike)
            g_string_append_printf(
                message, " The nearest here by name is %s, which may count something else.", alike->name);
    }
    if (model->is_local && !ct_pmus_have_core())
        g_string_append_printf(message, " No hardware event can be measured here, though: %s.",
                               ct_no_pmu_clause());
    g_string_append_printf(message, " 'clocktick explain %s --cpu %s' describes it.", entry->name,
                           owner->name);
}

static void describe_typo(GString *message, CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    g_autoptr(GPtrArray) entries = ct_catalogue_list(catalogue, model);
    g_autoptr(GStringChunk) parts = g_string_chunk_new(BUFSIZ);
    g_autofree char *dotted = g_strdelimit(g_strdup(name), ":", '.');
    CtSuggestion suggestion = {.typed = dotted};
    for (unsigned i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        const char *dot = strchr(entry->name, '.');
        ct_suggestion_offer(&suggestion, entry->name);
        const char *previous = i > 0 ? ((const CtEntry *)entries->pdata[i - 1])->name : "";
        if (dot && !strchr(dotted, '.') && strncmp(previous, entry->name, dot + 1 - entry->name) != 0)
            ct_suggestion_offer(&suggestion,
                                g_string_chunk_insert_len(parts, entry->name, dot - entry->name));
        const char *slash = strchr(entry->name, '/');
        if (slash)
            ct_suggestion_offer(&suggestion,
                                g_string_chunk_insert_len(parts, slash + 1, strcspn(slash + 1, "/")));
    }
    ct_generic_offer_other_names(&suggestion);
    g_autofree char *key = ct_name_key(name);
    const CtEntry *alike = suggestion.count == 0 ? most_alike(entries, key) : NULL;
    if (alike)
        suggestion.nearest[suggestion.count++] = alike->name;
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    g_string_append_printf(message, "there is no such event.%s 'clocktick events WORD' searches them.",
                           sentence);
}

/* Returns whether importing tables or installing libpfm4 might make the name known. */
static bool describe_absence(GString *message, CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    g_autoptr(GPtrArray) masks = ct_catalogue_masks(catalogue, model, name);
    if (masks->len > 0) {
        g_string_append(message, "it needs a mask. Choose from ");
        append_masks(message, masks);
        return false;
    }
    g_autofree char *key = ct_name_key(name);
    if (!model->is_imported && group_has(model->wrong, key)) {
        g_string_append(message,
                        "libpfm4 encodes it differently from its vendor, so it needs the kernel's tables.");
        return true;
    }
    g_autoptr(GPtrArray) owners = ct_catalogue_models_with(catalogue, name);
    if (owners->len > 0) {
        describe_foreign(message, catalogue, model, name, owners);
        return true;
    }
    describe_typo(message, catalogue, model, name);
    /* Vendors' names have these; a slip in "cycles" needs no import. */
    return strpbrk(name, "._") != NULL;
}

bool ct_refuse_unknown(CtCatalogue *catalogue, const CtModel *model, const char *name, GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    g_autofree char *gap =
        describe_absence(message, catalogue, model, name) ? ct_catalogue_gap(catalogue, model) : NULL;
    return ct_catalogue_check(catalogue, error) &&
           ct_fail(error, CT_ERROR_USAGE, "%s%s%s", message->str, gap ? "\n" : "", gap ?: "");
}

bool ct_refuse_unknown_metric(CtCatalogue *catalogue, const CtModel *model, const char *name, GError **error)
{
    g_autoptr(GPtrArray) metrics = ct_catalogue_metrics(catalogue, model);
    CtSuggestion suggestion = {.typed = name};
    for (unsigned i = 0; i < metrics->len; i++)
        ct_suggestion_offer(&suggestion, ((const CtEntry *)metrics->pdata[i])->name);
    g_autoptr(GPtrArray) owners = ct_catalogue_models_with(catalogue, name);
    g_autoptr(GPtrArray) theirs = owners->len ? ct_catalogue_find(catalogue, owners->pdata[0], name) : NULL;
    g_autofree char *list = ct_list_models(owners, MODELS_NAMED);
    g_autofree char *hint = theirs && theirs->len > 0 && ((const CtEntry *)theirs->pdata[0])->is_metric
                                ? g_strdup_printf(" It belongs to %s; --cpu chooses the CPU.", list)
                                : ct_suggestion_sentence(&suggestion);
    g_autofree char *gap = strchr(name, '_') ? ct_catalogue_gap(catalogue, model) : NULL;
    return ct_catalogue_check(catalogue, error) &&
           ct_fail(error, CT_ERROR_USAGE,
                   "%s has no metric '%s'.%s --metric takes a name from 'clocktick events --metrics', or "
                   "NAME=FORMULA, such as ipc=instructions/cycles.%s%s",
                   model->title, name, hint, gap ? "\n" : "", gap ?: "");
}
