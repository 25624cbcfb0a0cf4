#include "events/catalogue/catalogue.h"

#include <string.h>

#include "base/data.h"
#include "events/catalogue/builtin.h"
#include "events/catalogue/libpfm.h"
#include "events/host/cpu.h"
#include "events/host/pmu.h"
#include "events/host/tracepoint.h"
#include "events/models/pmu_formats.h"

struct CtCatalogue {
    CtStore *store;
    GPtrArray *models;
    GKeyFile *layouts;
    GKeyFile *metrics;
    GPtrArray *stand_ins;  /* shallow CtModels for this machine and unknown CPUs, and the strings they need */
    const CtModel *local;  /* NULL until it is asked for */
    GPtrArray *local_pmus; /* likewise */
    GError *libpfm_error;
    const CtModel *listed_model; /* a search and its suggestions list the same model twice */
    GPtrArray *listed;
};

CtCatalogue *ct_catalogue_open(GError **error)
{
    CtStore *store = ct_store_open(error);
    if (!store)
        return NULL;
    CtCatalogue *catalogue = g_new(CtCatalogue, 1);
    *catalogue = (CtCatalogue){
        .store = store,
        .models = ct_models_load(store),
        .layouts = ct_data_load(ct_data_pmus),
        .metrics = ct_data_load(ct_data_metrics),
        .stand_ins = g_ptr_array_new_with_free_func(g_free),
    };
    return catalogue;
}

void ct_catalogue_free(CtCatalogue *catalogue)
{
    ct_store_free(catalogue->store);
    g_ptr_array_unref(catalogue->models);
    g_key_file_unref(catalogue->layouts);
    g_key_file_unref(catalogue->metrics);
    g_ptr_array_unref(catalogue->stand_ins);
    g_clear_pointer(&catalogue->local_pmus, g_ptr_array_unref);
    g_clear_pointer(&catalogue->listed, g_ptr_array_unref);
    g_clear_error(&catalogue->libpfm_error);
    g_free(catalogue);
}

bool ct_catalogue_check(const CtCatalogue *catalogue, GError **error)
{
    return ct_store_check(catalogue->store, error);
}

const GPtrArray *ct_catalogue_models(const CtCatalogue *catalogue)
{
    return catalogue->models;
}

static void *keep(CtCatalogue *catalogue, void *memory)
{
    g_ptr_array_add(catalogue->stand_ins, memory);
    return memory;
}

const CtModel *ct_catalogue_model_of_id(CtCatalogue *catalogue, const char *id)
{
    static char *none[] = {NULL};
    const CtModel *known = ct_models_find_id(catalogue->models, catalogue->store, id);
    if (known)
        return known;
    char *name = keep(catalogue, g_strdup(id));
    CtModel unknown = {.name = name,
                       .title = name,
                       .ids = name,
                       .table = "",
                       .libpfm = "",
                       .uncore = "",
                       .events = "",
                       .wrong = none,
                       .aliases = none,
                       .vendor = ""};
    return keep(catalogue, g_memdup2(&unknown, sizeof unknown));
}

const CtModel *ct_catalogue_model(CtCatalogue *catalogue, const char *name, GError **error)
{
    if (name && g_regex_match_simple("^([A-Za-z]+-[0-9]+(-[0-9A-Fa-f]+){1,2}|0x[0-9A-Fa-f]{8,16})$", name,
                                     G_REGEX_RAW, 0))
        return ct_catalogue_model_of_id(catalogue, name);
    if (name)
        return ct_models_find(catalogue->models, catalogue->store, name, error);
    if (!catalogue->local) {
        g_autoptr(CtCpu) cpu = ct_cpu_identify();
        CtModel *local =
            keep(catalogue, g_memdup2(ct_catalogue_model_of_id(catalogue, cpu->id), sizeof *local));
        local->is_local = true;
        catalogue->local = local;
        catalogue->local_pmus = ct_pmus_scan();
    }
    return catalogue->local;
}

const CtModel *ct_catalogue_stand_for(CtCatalogue *catalogue, const char *name, GError **error)
{
    return catalogue->local = ct_catalogue_model(catalogue, name, error);
}

static bool has_libpfm(CtCatalogue *catalogue, const CtModel *model)
{
    return *model->libpfm && !catalogue->libpfm_error && ct_libpfm_load(&catalogue->libpfm_error);
}

char *ct_catalogue_gap(CtCatalogue *catalogue, const CtModel *model)
{
    if (*model->libpfm && !has_libpfm(catalogue, model) && !model->is_imported)
        return g_strdup_printf("libpfm4's events are missing: %s", catalogue->libpfm_error->message);
    if (!*model->ids && !*model->table)
        return g_strdup_printf("%s is a reference entry: Linux no longer runs on it.", model->title);
    if (!*model->table && !*model->libpfm)
        return g_strdup_printf(
            "No table knows the CPU %s, so it has only the generic events and those in sysfs. A "
            "newer kernel's source may know it: clocktick events --import PATH",
            model->title);
    if (!*model->table || model->is_imported)
        return NULL;
    if (ct_store_uses(catalogue->store)->len > 0)
        return g_strdup_printf("The imported tables lack %s. A newer kernel's source may have more of its "
                               "events: clocktick events --import PATH",
                               model->title);
    return g_strdup_printf("%s has %s in the Linux kernel's tables. To import them, run " CT_IMPORT_COMMANDS
                           " or give --import a tarball from kernel.org.",
                           model->title,
                           *model->libpfm || *model->events
                               ? "more events, the vendor's own names and metrics"
                               : "only the generic events so far. Its own are");
}

static guint hash_entry(const void *entry)
{
    return g_str_hash(((const CtEntry *)entry)->key);
}

static gboolean is_same_event(const void *a, const void *b)
{
    const CtEntry *one = a, *other = b;
    return g_str_equal(one->key, other->key) && g_str_equal(one->pmu, other->pmu) &&
           one->is_metric == other->is_metric;
}

/* Gives a table's entry the encoding of libpfm4's where data/pmus.ini says that the table's is wrong. */
static void correct_entry(const CtCatalogue *catalogue, const CtModel *model, const CtEntry *libpfms,
                          CtEntry *entry)
{
    if (ct_entry_is_core(entry) || libpfms->source != CT_SOURCE_LIBPFM)
        return;
    g_auto(GStrv) models = ct_data_words(catalogue->layouts, "libpfm", "models");
    g_auto(GStrv) pmus = ct_data_words(catalogue->layouts, "libpfm", "preferred");
    if (g_strv_contains((const char *const *)models, model->name) &&
        g_strv_contains((const char *const *)pmus, entry->pmu)) {
        entry->definition = g_intern_string(libpfms->definition);
        entry->source = CT_SOURCE_LIBPFM;
    }
}

static CtPrecision precision_of(const CtCatalogue *catalogue, const CtModel *model, const CtEntry *entry)
{
    GKeyFile *file = catalogue->layouts;
    if (entry->is_metric || !ct_entry_is_core(entry))
        return entry->precision;
    if (ct_data_lists(file, "precise", "required", entry->name))
        return CT_PRECISION_REQUIRED;
    bool is_able = entry->precision == CT_PRECISION_NONE &&
                   (ct_data_lists(file, "precise", model->vendor, entry->name) ||
                    (ct_data_lists(file, "precise", "models", model->name) &&
                     ct_data_lists(file, "precise", "on-models", entry->name)));
    return is_able ? CT_PRECISION_OPTIONAL : entry->precision;
}

/* Drops the entries that an earlier source has too, and adds the precision that no table states. */
static GPtrArray *merge(const CtCatalogue *catalogue, const CtModel *model, GPtrArray *found)
{
    GPtrArray *entries = ct_entries_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_entry, is_same_event);
    for (unsigned i = 0; i < found->len; i++) {
        CtEntry *entry = found->pdata[i];
        CtEntry *earlier = g_hash_table_lookup(seen, entry);
        if (earlier && (earlier->source != entry->source || g_str_equal(earlier->name, entry->name))) {
            correct_entry(catalogue, model, entry, earlier);
            continue;
        }
        entry->precision = precision_of(catalogue, model, entry);
        g_hash_table_add(seen, entry);
        g_ptr_array_add(entries, g_steal_pointer(&found->pdata[i]));
    }
    return entries;
}

static GPtrArray *collect(CtCatalogue *catalogue, const CtModel *model, const char *family)
{
    g_autoptr(GPtrArray) found = ct_entries_new();
    if (model->is_imported)
        ct_store_collect(catalogue->store, model->table, family, false, found);
    ct_builtin_collect_events(model->events, family, found);
    if (has_libpfm(catalogue, model))
        ct_libpfm_collect(catalogue->layouts, model, family, found);
    if (*model->ids)
        ct_builtin_collect_generic(family, found);
    ct_builtin_collect_metrics(catalogue->metrics, family, found);
    if (model->is_local)
        ct_builtin_collect_local(catalogue->local_pmus, family, found);
    return merge(catalogue, model, found);
}

GPtrArray *ct_catalogue_list(CtCatalogue *catalogue, const CtModel *model)
{
    if (catalogue->listed_model != model) {
        g_clear_pointer(&catalogue->listed, g_ptr_array_unref);
        catalogue->listed = collect(catalogue, model, NULL);
        catalogue->listed_model = model;
    }
    return g_ptr_array_ref(catalogue->listed);
}

GPtrArray *ct_catalogue_pmus(CtCatalogue *catalogue, const CtModel *model)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) own = ct_entries_new();
    if (model->is_imported)
        ct_store_collect_pmus(catalogue->store, model->table, names);
    ct_builtin_collect_events(model->events, NULL, own);
    for (unsigned i = 0; i < own->len; i++)
        g_ptr_array_add(names, g_strdup(((const CtEntry *)own->pdata[i])->pmu));
    if (has_libpfm(catalogue, model))
        ct_libpfm_collect_pmus(catalogue->layouts, model, names);
    return names;
}

GPtrArray *ct_catalogue_metrics(CtCatalogue *catalogue, const CtModel *model)
{
    GPtrArray *metrics = ct_entries_new();
    ct_builtin_collect_metrics(catalogue->metrics, NULL, metrics);
    if (model->is_imported)
        ct_store_collect(catalogue->store, model->table, NULL, true, metrics);
    return metrics;
}

/* Asking libpfm4 is slow, and it has nothing to add to a core event that the kernel's table spells so. */
static GPtrArray *collect_for_name(CtCatalogue *catalogue, const CtModel *model, const char *name,
                                   const char *key)
{
    CtModel without_libpfm = *model;
    without_libpfm.libpfm = "";
    g_autoptr(GPtrArray) family = model->is_imported ? collect(catalogue, &without_libpfm, key) : NULL;
    for (unsigned i = 0; family && i < family->len; i++) {
        const CtEntry *entry = family->pdata[i];
        if (entry->source == CT_SOURCE_KERNEL_TABLES && !entry->is_metric && ct_entry_is_core(entry) &&
            g_ascii_strcasecmp(entry->name, name) == 0)
            return g_steal_pointer(&family);
    }
    return collect(catalogue, model, key);
}

GPtrArray *ct_catalogue_find(CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    g_autofree char *key = ct_name_key(name);
    g_autoptr(GPtrArray) family = collect_for_name(catalogue, model, name, key);
    /* Two of a vendor's names may differ only in punctuation; then it decides. */
    bool is_spelled_so = false;
    for (unsigned i = 0; i < family->len; i++)
        is_spelled_so |= g_ascii_strcasecmp(((CtEntry *)family->pdata[i])->name, name) == 0;
    GPtrArray *entries = ct_entries_new();
    for (unsigned i = 0; i < family->len; i++) {
        const CtEntry *entry = family->pdata[i];
        if (is_spelled_so ? g_ascii_strcasecmp(entry->name, name) == 0 : g_str_equal(entry->key, key))
            ct_entries_add(entries, entry);
    }
    const CtGenericEvent *generic = ct_generic_find(name);
    if (entries->len > 0 || !generic)
        return entries;
    ct_builtin_add_generic(generic, entries);
    g_autoptr(GPtrArray) unmarked = entries;
    return merge(catalogue, model, unmarked);
}

/* libpfm4 writes Intel's UNC_QMC_WRITES.FULL.ANY with one dot, so any word after a dot may end a family. */
static bool is_mask_of(const CtEntry *entry, const char *key)
{
    const char *dot = strchr(entry->name, '.');
    return !entry->is_metric && !g_str_equal(entry->key, key) && dot &&
           (size_t)(dot - entry->name) <= strlen(key);
}

GPtrArray *ct_catalogue_masks(CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    g_autofree char *key = ct_name_key(name);
    g_autoptr(GPtrArray) family = collect(catalogue, model, key);
    GPtrArray *masks = ct_entries_new();
    for (unsigned i = 0; i < family->len; i++)
        if (is_mask_of(family->pdata[i], key))
            ct_entries_add(masks, family->pdata[i]);
    return masks;
}

GPtrArray *ct_catalogue_models_with(CtCatalogue *catalogue, const char *name)
{
    g_autofree char *key = ct_name_key(name);
    if (ct_generic_find(name))
        return g_ptr_array_ref(catalogue->models);
    g_autoptr(GPtrArray) with_name = g_ptr_array_new();
    g_autoptr(GPtrArray) with_masks = g_ptr_array_new();
    for (unsigned i = 0; i < catalogue->models->len; i++) {
        CtModel *model = catalogue->models->pdata[i];
        g_autoptr(GPtrArray) family = collect(catalogue, model, key);
        bool has_name = false, has_masks = false;
        for (unsigned j = 0; j < family->len; j++) {
            has_name |= g_str_equal(((const CtEntry *)family->pdata[j])->key, key);
            has_masks |= is_mask_of(family->pdata[j], key);
        }
        if (has_name || has_masks)
            g_ptr_array_add(has_name ? with_name : with_masks, model);
    }
    return with_name->len > 0 ? g_steal_pointer(&with_name) : g_steal_pointer(&with_masks);
}

char *ct_entry_terms(const CtEntry *entry, GError **error)
{
    return entry->source == CT_SOURCE_LIBPFM ? ct_libpfm_encode(entry->definition, error)
                                             : g_strdup(entry->definition);
}

static bool place_by_sysfs(const CtPmu *pmu, const char *text, uint64_t config[CT_CONFIG_WORDS])
{
    g_autoptr(GPtrArray) terms = ct_terms_parse(text);
    for (unsigned i = 0; i < terms->len; i++) {
        const CtTerm *term = terms->pdata[i];
        g_autofree char *format = ct_pmu_find_format(pmu, term->key);
        if (!format || !ct_format_place(format, term, config, NULL))
            return false;
    }
    return true;
}

bool ct_catalogue_config(CtCatalogue *catalogue, const CtModel *model, const CtEntry *entry,
                         uint64_t config[CT_CONFIG_WORDS])
{
    memset(config, 0, CT_CONFIG_WORDS * sizeof *config);
    if (entry->source == CT_SOURCE_TRACEFS)
        return ct_tracepoint_id(entry->name, &config[0], NULL);
    g_autofree char *terms = entry->is_metric ? NULL : ct_entry_terms(entry, NULL);
    for (unsigned i = 0; terms && entry->source == CT_SOURCE_SYSFS && i < catalogue->local_pmus->len; i++)
        if (ct_pmu_answers_to(catalogue->local_pmus->pdata[i], entry->pmu))
            return place_by_sysfs(catalogue->local_pmus->pdata[i], terms, config);
    return terms && ct_pmu_formats_place(catalogue->layouts, model, entry, terms, config);
}

/* A table's terms start with the event's number, which rules out nearly all without laying them out. */
static bool may_have_code(const CtEntry *entry, uint64_t code)
{
    if (entry->source == CT_SOURCE_KERNEL_TABLES && g_str_has_prefix(entry->definition, "event="))
        return (uint8_t)g_ascii_strtoull(entry->definition + strlen("event="), NULL, 0) == (uint8_t)code;
    return entry->source != CT_SOURCE_GENERIC;
}

GPtrArray *ct_catalogue_find_code(CtCatalogue *catalogue, const CtModel *model, uint64_t code)
{
    GPtrArray *found = ct_entries_new();
    g_autoptr(GPtrArray) entries = ct_catalogue_list(catalogue, model);
    for (unsigned i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        uint64_t config[CT_CONFIG_WORDS];
        if (ct_entry_is_core(entry) && !entry->is_obsolete && may_have_code(entry, code) &&
            ct_catalogue_config(catalogue, model, entry, config) && config[0] == code && !config[1])
            ct_entries_add(found, entry);
    }
    return found;
}
