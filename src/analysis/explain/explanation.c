#include "analysis/explain/explanation.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/notes.h"
#include "events/analyses/select.h"
#include "events/catalogue/advice.h"
#include "events/catalogue/metric.h"
#include "events/catalogue/unknown_names.h"
#include "events/host/pmu.h"
#include "events/syntax/name.h"
#include "events/syntax/syntax.h"

static const char *const further_headings[] = {"details",   "encoding", "config1",  "formula",
                                               "threshold", "unit",     "counters", "errata",
                                               "metrics",   "analyses", "source"};

static const char *const source_names[] = {
    [CT_SOURCE_KERNEL_TABLES] = "the Linux kernel's tables",
    [CT_SOURCE_LIBPFM] = "libpfm4",
    [CT_SOURCE_OWN] = "clocktick",
    [CT_SOURCE_GENERIC] = "the kernel's generic events",
    [CT_SOURCE_SYSFS] = "sysfs",
    [CT_SOURCE_TRACEFS] = "tracefs",
};

static CtLabel known_text(CtTable *table, const char *text)
{
    return text && *text ? ct_table_text(table, text) : (CtLabel){CT_LABEL_MISSING};
}

static CtLabel metrics_label(const CtExplanation *explanation, const CtEntry *entry)
{
    g_autoptr(GPtrArray) users = ct_metrics_using(explanation->catalogue, explanation->model, entry);
    g_autoptr(GPtrArray) names = ct_notes_new();
    for (unsigned i = 0; i < users->len; i++)
        ct_notes_add(names, "%s", ((const CtEntry *)users->pdata[i])->name);
    g_ptr_array_add(names, NULL);
    return ct_table_list(explanation->table, (const char *const *)names->pdata);
}

/* Where this machine has no counters, its CPU's tables still say what the event is for. */
static CtLabel analyses_label(const CtExplanation *explanation, const CtEntry *entry)
{
    const char *cpu = explanation->model->is_local && ct_pmus_have_core() ? NULL : explanation->model->name;
    const char *core_type = g_str_has_prefix(entry->pmu, "cpu_") ? entry->pmu : NULL;
    g_autoptr(CtCpuEvents) cpu_events =
        entry->is_metric ? NULL : ct_cpu_events_new(cpu, core_type, false, NULL);
    g_autoptr(GPtrArray) names =
        cpu_events ? ct_cpu_events_analyses_using(cpu_events, entry->name) : ct_notes_new();
    g_ptr_array_add(names, NULL);
    return ct_table_list(explanation->table, (const char *const *)names->pdata);
}

static void fill_encoding(const CtExplanation *explanation, const CtEntry *entry, CtLabel *labels)
{
    uint64_t config[CT_CONFIG_WORDS];
    if (ct_catalogue_config(explanation->catalogue, explanation->model, entry, config) && config[1]) {
        g_autofree char *text = g_strdup_printf("0x%" PRIx64, config[1]);
        labels[CT_EXPLAINED_CONFIG1] = ct_table_text(explanation->table, text);
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *terms = ct_entry_terms(entry, &error);
    g_autofree char *encoding = terms && *terms ? g_strdup_printf("%s/%s/", entry->pmu, terms) : NULL;
    if (error)
        ct_notes_add(explanation->table->notes, "%s", error->message);
    /* A generic event's config is the kernel's own number for it, and not a code of the PMU. */
    if (entry->source != CT_SOURCE_GENERIC)
        labels[CT_EXPLAINED_ENCODING] = known_text(explanation->table, encoding);
}

static void add_row(const CtExplanation *explanation, const CtCategories *categories, const CtEntry *entry,
                    CtLabel cpus)
{
    CtTable *table = explanation->table;
    CtLabel *labels =
        ct_entry_table_add(table, explanation->catalogue, explanation->model, categories, entry)->labels;
    labels[CT_ENTRY_CPUS] = cpus;
    labels[CT_EXPLAINED_DETAILS] = known_text(table, entry->details);
    labels[CT_EXPLAINED_THRESHOLD] = known_text(table, entry->threshold);
    labels[CT_EXPLAINED_UNIT] = known_text(table, entry->scale_unit);
    labels[CT_EXPLAINED_COUNTERS] = known_text(table, entry->counters);
    labels[CT_EXPLAINED_ERRATA] = known_text(table, entry->errata);
    labels[CT_EXPLAINED_METRICS] = metrics_label(explanation, entry);
    labels[CT_EXPLAINED_ANALYSES] = analyses_label(explanation, entry);
    labels[CT_EXPLAINED_SOURCE] = ct_table_text(table, source_names[entry->source]);
    if (entry->is_metric)
        labels[CT_EXPLAINED_FORMULA] = ct_table_text(table, entry->definition);
    else
        fill_encoding(explanation, entry, labels);
    g_auto(GStrv) advice = ct_advice_for(entry);
    for (int i = 0; advice && i < CT_ADVICE_PARTS; i++)
        labels[CT_EXPLAINED_ADVICE + i] = ct_table_text(table, advice[i]);
}

static GPtrArray *find_entries(const CtExplanation *explanation, const char *typed, GError **error)
{
    g_auto(CtEventName) name = ct_event_name_read(typed);
    g_autoptr(GPtrArray) entries = ct_catalogue_find(explanation->catalogue, explanation->model, name.name);
    uint64_t code;
    if (entries->len == 0 && ct_parse_raw_code(name.name, &code)) {
        g_ptr_array_unref(entries);
        entries = ct_catalogue_find_code(explanation->catalogue, explanation->model, code);
        if (entries->len == 0 && ct_catalogue_check(explanation->catalogue, NULL)) {
            ct_fail(error, CT_ERROR_USAGE,
                    "no event in the tables for %s has the code 0x%" PRIx64
                    ". '-e %s' passes it to the kernel all the same.",
                    explanation->model->title, code, name.name);
            return NULL;
        }
    }
    for (unsigned i = entries->len; *name.pmu && entries->len > 1 && i-- > 0;)
        if (!g_str_has_suffix(((CtEntry *)entries->pdata[i])->pmu, name.pmu))
            g_ptr_array_remove_index(entries, i);
    if (entries->len > 0)
        return g_steal_pointer(&entries);
    ct_refuse_unknown(explanation->catalogue, explanation->model, name.name, error);
    g_prefix_error(error, "event '%s': ", typed);
    return NULL;
}

/* `instructions` and `branches` are events too, and are explained as those. The events that are like
 * simulated columns are spelled with capitals. */
static bool find_column(CtExplanation *explanation)
{
    g_autoptr(GPtrArray) events =
        ct_catalogue_find(explanation->catalogue, explanation->model, explanation->name);
    return (events->len == 0 || ct_glossary_is_simulated(explanation->name)) &&
           ct_glossary_find(explanation->name, &explanation->term);
}

static void explain_column(const CtExplanation *explanation)
{
    CtTable *table = explanation->table;
    CtLabel *labels = ct_table_add_row(table)->labels;
    labels[CT_ENTRY_NAME] = ct_table_text(table, explanation->name);
    labels[CT_ENTRY_DESCRIPTION] = ct_table_text(table, explanation->term.meaning);
    labels[CT_ENTRY_KIND] = ct_table_text(table, explanation->term.kind);
    g_ptr_array_set_size(table->notes, 0);
}

static bool explain_entries(CtExplanation *explanation, GError **error)
{
    GPtrArray *entries = find_entries(explanation, explanation->name, error);
    if (!entries)
        return false;
    explanation->entries = entries;
    const CtEntry *first = entries->pdata[0];
    g_autoptr(GPtrArray) owners = ct_catalogue_models_with(explanation->catalogue, first->name);
    bool is_everywhere = owners->len == ct_catalogue_models(explanation->catalogue)->len;
    explanation->cpus =
        is_everywhere ? g_strdup("All that clocktick knows.") : ct_list_models(owners, owners->len);
    g_autoptr(CtCategories) categories = ct_categories_load();
    for (unsigned i = 0; i < entries->len; i++)
        add_row(explanation, categories, entries->pdata[i],
                ct_entry_table_models(explanation->table, owners));
    return ct_catalogue_check(explanation->catalogue, error);
}

CtExplanation *ct_explanation_new(CtCatalogue *catalogue, const CtModel *model, const char *typed,
                                  GError **error)
{
    CtTable *table = ct_entry_table_new(catalogue, model);
    for (size_t i = 0; i < G_N_ELEMENTS(further_headings); i++)
        ct_table_add_heading(table, &(CtLabelHeading){further_headings[i]});
    for (int i = 0; i < CT_ADVICE_PARTS; i++)
        ct_table_add_heading(table, &(CtLabelHeading){ct_advice_parts[i].key});

    g_autoptr(CtExplanation) explanation = g_new(CtExplanation, 1);
    *explanation = (CtExplanation){g_strdup(typed), catalogue, model, .table = table};
    if (find_column(explanation))
        explain_column(explanation);
    else if (!explain_entries(explanation, error))
        return NULL;
    return g_steal_pointer(&explanation);
}

void ct_explanation_free(CtExplanation *explanation)
{
    g_free(explanation->name);
    g_clear_pointer(&explanation->entries, g_ptr_array_unref);
    g_free(explanation->cpus);
    ct_glossary_entry_clear(&explanation->term);
    ct_table_free(explanation->table);
    g_free(explanation);
}
