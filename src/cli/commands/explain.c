#include <inttypes.h>
#include <string.h>

#include "analysis/explain/entry_table.h"
#include "analysis/explain/glossary.h"
#include "base/error.h"
#include "base/notes.h"
#include "cli/commands.h"
#include "cli/options/view_options.h"
#include "events/analyses/select.h"
#include "events/catalogue/advice.h"
#include "events/catalogue/metric.h"
#include "events/catalogue/unknown_names.h"
#include "events/host/pmu.h"
#include "events/syntax/name.h"
#include "events/syntax/syntax.h"
#include "render/prose.h"

enum {
    WIDTH_OFF_TERMINAL = 100,
};

/* The labels after the usual ones; the parts of the advice follow these. */
enum {
    DETAILS = CT_ENTRY_LABELS,
    ENCODING,
    CONFIG1,
    FORMULA,
    THRESHOLD,
    UNIT,
    COUNTERS,
    ERRATA,
    METRICS,
    ANALYSES,
    SOURCE,
    ADVICE,
};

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

static const CtOption explain_options[] = {
    {"cpu", 0, "MODEL", "As it is on another CPU: a name from 'events --cpus', or a CPU id"},
    {0},
};

typedef struct {
    CtCatalogue *catalogue;
    const CtModel *model;
    CtTable *table;
} Subject;

static CtLabel known_text(CtTable *table, const char *text)
{
    return text && *text ? ct_table_text(table, text) : (CtLabel){CT_LABEL_MISSING};
}

static CtLabel metrics_label(const Subject *subject, const CtEntry *entry)
{
    g_autoptr(GPtrArray) users = ct_metrics_using(subject->catalogue, subject->model, entry);
    g_autoptr(GPtrArray) names = ct_notes_new();
    for (unsigned i = 0; i < users->len; i++)
        ct_notes_add(names, "%s", ((const CtEntry *)users->pdata[i])->name);
    g_ptr_array_add(names, NULL);
    return ct_table_list(subject->table, (const char *const *)names->pdata);
}

/* Where this machine has no counters, its CPU's tables still say what the event is for. */
static CtLabel analyses_label(const Subject *subject, const CtEntry *entry)
{
    const char *cpu = subject->model->is_local && ct_pmus_have_core() ? NULL : subject->model->name;
    const char *core_type = g_str_has_prefix(entry->pmu, "cpu_") ? entry->pmu : NULL;
    g_autoptr(CtCpuEvents) cpu_events =
        entry->is_metric ? NULL : ct_cpu_events_new(cpu, core_type, false, NULL);
    g_autoptr(GPtrArray) names =
        cpu_events ? ct_cpu_events_analyses_using(cpu_events, entry->name) : ct_notes_new();
    g_ptr_array_add(names, NULL);
    return ct_table_list(subject->table, (const char *const *)names->pdata);
}

static void fill_encoding(const Subject *subject, const CtEntry *entry, CtLabel *labels)
{
    uint64_t config[CT_CONFIG_WORDS];
    if (ct_catalogue_config(subject->catalogue, subject->model, entry, config) && config[1]) {
        g_autofree char *text = g_strdup_printf("0x%" PRIx64, config[1]);
        labels[CONFIG1] = ct_table_text(subject->table, text);
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *terms = ct_entry_terms(entry, &error);
    g_autofree char *encoding = terms && *terms ? g_strdup_printf("%s/%s/", entry->pmu, terms) : NULL;
    if (error)
        ct_notes_add(subject->table->notes, "%s", error->message);
    /* A generic event's config is the kernel's own number for it, and not a code of the PMU. */
    if (entry->source != CT_SOURCE_GENERIC)
        labels[ENCODING] = known_text(subject->table, encoding);
}

static void add_row(const Subject *subject, const CtCategories *categories, const CtEntry *entry,
                    CtLabel cpus)
{
    CtTable *table = subject->table;
    CtLabel *labels =
        ct_entry_table_add(table, subject->catalogue, subject->model, categories, entry)->labels;
    labels[CT_ENTRY_CPUS] = cpus;
    labels[DETAILS] = known_text(table, entry->details);
    labels[THRESHOLD] = known_text(table, entry->threshold);
    labels[UNIT] = known_text(table, entry->scale_unit);
    labels[COUNTERS] = known_text(table, entry->counters);
    labels[ERRATA] = known_text(table, entry->errata);
    labels[METRICS] = metrics_label(subject, entry);
    labels[ANALYSES] = analyses_label(subject, entry);
    labels[SOURCE] = ct_table_text(table, source_names[entry->source]);
    if (entry->is_metric)
        labels[FORMULA] = ct_table_text(table, entry->definition);
    else
        fill_encoding(subject, entry, labels);
    g_auto(GStrv) advice = ct_advice_for(entry);
    for (int i = 0; advice && i < CT_ADVICE_PARTS; i++)
        labels[ADVICE + i] = ct_table_text(table, advice[i]);
}

static void print_field(const char *heading, const char *text, const CtStyle *style)
{
    g_autofree char *lead = g_strdup_printf("  %-17s", heading);
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n\t", ' ');
    if (*line)
        ct_render_paragraph(lead, line, style, stdout);
}

static void print_label(const char *heading, const CtLabel *label, const CtStyle *style)
{
    g_autofree char *text =
        label->type == CT_LABEL_LIST ? g_strjoinv(", ", (char **)label->list) : ct_label_to_string(label);
    print_field(heading, text, style);
}

static const char *describe_precision(const CtModel *model, const CtEntry *entry)
{
    if (entry->precision == CT_PRECISION_ALWAYS)
        return "Yes: a sample names the very instruction that caused it.";
    if (entry->precision == CT_PRECISION_REQUIRED)
        return "Yes, and it is meant only for precise sampling (PEBS).";
    if (entry->precision == CT_PRECISION_OPTIONAL)
        return g_str_equal(model->vendor, "amd") ? "Yes, with the :p modifier (IBS)."
                                                 : "Yes, with the :pp modifier (PEBS).";
    if (!ct_entry_can_sample(entry))
        return "No.";
    if (!ct_entry_is_core(entry))
        return "No: a sample shows where the thread was when the kernel took it.";
    return "No: a sample lands some instructions after its cause (skid). 'clocktick events --precise' lists "
           "the "
           "events that have none.";
}

static void print_use(const CtModel *model, const CtEntry *entry, const CtLabel *labels, const CtStyle *style)
{
    g_autoptr(GString) encoding = g_string_new(NULL);
    if (labels[CT_ENTRY_CONFIG].type != CT_LABEL_MISSING)
        g_string_append_printf(encoding, "%s %s",
                               entry->source == CT_SOURCE_GENERIC ? "generic event" : "config",
                               labels[CT_ENTRY_CONFIG].text);
    if (labels[CONFIG1].type != CT_LABEL_MISSING)
        g_string_append_printf(encoding, ", config1 %s", labels[CONFIG1].text);
    if (labels[ENCODING].type != CT_LABEL_MISSING)
        g_string_append_printf(encoding, "%s%s", encoding->len ? "; in -e, " : "", labels[ENCODING].text);
    print_field("Encoding", encoding->str, style);
    print_field("Counters",
                *entry->counters || entry->source != CT_SOURCE_LIBPFM
                    ? entry->counters
                    : "libpfm4 does not say which can count it.",
                style);
    print_label("Errata", &labels[ERRATA], style);
    g_autofree char *sampling =
        !ct_entry_can_sample(entry)
            ? g_strdup_printf(
                  "It counts but cannot be sampled: %s, so no instruction is to blame for a count. Count it "
                  "with: clocktick stat -a -e %s -- COMMAND",
                  g_str_equal(entry->pmu, "msr")
                      ? "like an uncore event, it runs freely and raises no interrupt"
                      : "it is an uncore event, shared by the cores of a socket",
                  entry->name)
        : entry->period
            ? g_strdup_printf("It can be sampled and counted. Its vendor suggests :sa=%" PRIu64 ".",
                              entry->period)
            : g_strdup("It can be sampled and counted.");
    print_field("Sampling", sampling, style);
    print_field("Precise", describe_precision(model, entry), style);
}

static void print_entry(const CtModel *model, const CtEntry *entry, const CtLabel *labels, const char *cpus,
                        const CtStyle *style)
{
    g_autofree char *title =
        g_strdup_printf("%s: %s%s of %s (%s)", entry->name, entry->is_obsolete ? "deprecated " : "",
                        labels[CT_ENTRY_KIND].text, model->title, entry->pmu);
    ct_render_paragraph("", title, style, stdout);
    putchar('\n');
    bool repeats = g_str_has_prefix(entry->details, entry->description);
    print_field("Description", repeats ? entry->details : entry->description, style);
    print_field(entry->source == CT_SOURCE_LIBPFM ? "Of the family" : "", repeats ? "" : entry->details,
                style);
    print_label("Formula", &labels[FORMULA], style);
    print_label("Scale and unit", &labels[UNIT], style);
    print_label("Look closer if", &labels[THRESHOLD], style);
    if (!entry->is_metric)
        print_use(model, entry, labels, style);
    print_label("Categories", &labels[CT_ENTRY_CATEGORIES], style);
    print_field("CPUs", cpus, style);
    print_label("Used by metrics", &labels[METRICS], style);
    print_label("Used by analyses", &labels[ANALYSES], style);
    print_label("Source", &labels[SOURCE], style);
    if (labels[ADVICE].type != CT_LABEL_MISSING)
        putchar('\n');
    for (int i = 0; i < CT_ADVICE_PARTS; i++)
        print_label(ct_advice_parts[i].heading, &labels[ADVICE + i], style);
}

static void print_text(const Subject *subject, const GPtrArray *entries, const GPtrArray *owners,
                       CtStyle style)
{
    style.width = style.width ?: WIDTH_OFF_TERMINAL;
    bool is_everywhere = owners->len == ct_catalogue_models(subject->catalogue)->len;
    g_autofree char *cpus =
        is_everywhere ? g_strdup("All that clocktick knows.") : ct_list_models(owners, owners->len);
    for (unsigned i = 0; i < entries->len; i++) {
        if (i > 0)
            putchar('\n');
        print_entry(subject->model, entries->pdata[i], ((CtRow *)subject->table->rows->pdata[i])->labels,
                    cpus, &style);
    }
    ct_render_text_notes(subject->table->notes, &style, stdout);
}

static GPtrArray *find_entries(const Subject *subject, const char *typed, GError **error)
{
    g_auto(CtEventName) name = ct_event_name_read(typed);
    g_autoptr(GPtrArray) entries = ct_catalogue_find(subject->catalogue, subject->model, name.name);
    uint64_t code;
    if (entries->len == 0 && ct_parse_raw_code(name.name, &code)) {
        g_ptr_array_unref(entries);
        entries = ct_catalogue_find_code(subject->catalogue, subject->model, code);
        if (entries->len == 0 && ct_catalogue_check(subject->catalogue, NULL)) {
            ct_fail(error, CT_ERROR_USAGE,
                    "no event in the tables for %s has the code 0x%" PRIx64
                    ". '-e %s' passes it to the kernel all the same.",
                    subject->model->title, code, name.name);
            return NULL;
        }
    }
    for (unsigned i = entries->len; *name.pmu && entries->len > 1 && i-- > 0;)
        if (!g_str_has_suffix(((CtEntry *)entries->pdata[i])->pmu, name.pmu))
            g_ptr_array_remove_index(entries, i);
    if (entries->len > 0)
        return g_steal_pointer(&entries);
    ct_refuse_unknown(subject->catalogue, subject->model, name.name, error);
    g_prefix_error(error, "event '%s': ", typed);
    return NULL;
}

/* `instructions` and `branches` are events too, and are explained as those. */
static bool is_only_column(const Subject *subject, const char *typed, CtGlossaryEntry *term)
{
    g_autoptr(GPtrArray) events = ct_catalogue_find(subject->catalogue, subject->model, typed);
    return events->len == 0 && ct_glossary_find(typed, term);
}

static void explain_column(CtTable *table, const char *name, const CtGlossaryEntry *term, CtStyle style)
{
    if (style.format == CT_FORMAT_TEXT) {
        style.width = style.width ?: WIDTH_OFF_TERMINAL;
        printf("%s: %s\n\n", name, term->origin);
        print_field("Description", term->meaning, &style);
        print_field("CPUs", term->cpus, &style);
        return;
    }
    CtLabel *labels = ct_table_add_row(table)->labels;
    labels[CT_ENTRY_NAME] = ct_table_text(table, name);
    labels[CT_ENTRY_DESCRIPTION] = ct_table_text(table, term->meaning);
    labels[CT_ENTRY_KIND] = ct_table_text(table, term->kind);
    g_ptr_array_set_size(table->notes, 0);
    ct_view_print(table, &style, stdout);
}

static bool explain(const Subject *subject, const char *typed, const CtStyle *style, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(further_headings); i++)
        ct_table_add_heading(subject->table, &(CtLabelHeading){further_headings[i]});
    for (int i = 0; i < CT_ADVICE_PARTS; i++)
        ct_table_add_heading(subject->table, &(CtLabelHeading){ct_advice_parts[i].key});
    g_auto(CtGlossaryEntry) term = {0};
    if (is_only_column(subject, typed, &term)) {
        explain_column(subject->table, typed, &term, *style);
        return true;
    }
    g_autoptr(GPtrArray) entries = find_entries(subject, typed, error);
    if (!entries)
        return false;
    const CtEntry *first = entries->pdata[0];
    g_autoptr(GPtrArray) owners = ct_catalogue_models_with(subject->catalogue, first->name);
    g_autoptr(CtCategories) categories = ct_categories_load();
    for (unsigned i = 0; i < entries->len; i++)
        add_row(subject, categories, entries->pdata[i], ct_entry_table_models(subject->table, owners));
    if (!ct_catalogue_check(subject->catalogue, error))
        return false;
    if (style->format == CT_FORMAT_TEXT)
        print_text(subject, entries, owners, *style);
    else
        ct_view_print(subject->table, style, stdout);
    return true;
}

static int run_explain(const CtArguments *arguments, GError **error)
{
    /* "Instructions Retired" works without its quotes. */
    g_autofree char *typed = g_strjoinv(" ", (char **)ct_arguments_operands(arguments));
    CtStyle style;
    if (!*typed)
        return ct_fail(error, CT_ERROR_USAGE,
                       "name an event or a metric, as in 'clocktick explain cycles'. "
                       "'clocktick events' lists them.");
    g_autoptr(CtCatalogue) catalogue =
        ct_view_read_style(arguments, stdout, &style, error) ? ct_catalogue_open(error) : NULL;
    const CtModel *model =
        catalogue ? ct_catalogue_model(catalogue, ct_arguments_value(arguments, "cpu", NULL), error) : NULL;
    if (!model)
        return 0;
    g_autoptr(CtTable) table = ct_entry_table_new(catalogue, model);
    explain(&(Subject){catalogue, model, table}, typed, &style, error);
    return 0;
}

const CtCommand ct_explain_command = {
    .name = "explain",
    .topic = "catalogue",
    .summary = "Say what an event or metric means, and which CPUs have it",
    .usage = "EVENT_OR_METRIC [OPTIONS]",
    .examples = "  clocktick explain cycles\n"
                "  clocktick explain CYCLE_ACTIVITY.STALLS_LDM_PENDING --cpu ivybridge\n"
                "  clocktick explain r60006a3 --cpu skylake\n",
    .options = {explain_options, ct_format_options},
    .run = run_explain,
};
