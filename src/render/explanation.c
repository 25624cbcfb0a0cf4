#include "render/explanation.h"

#include <inttypes.h>

#include "events/catalogue/advice.h"
#include "render/prose.h"

enum {
    WIDTH_OFF_TERMINAL = 100,
};

typedef struct {
    const CtExplanation *explanation;
    CtStyle style;
    FILE *out;
} Printer;

/* Nothing if `text` is empty. */
static void print_field(const Printer *printer, const char *heading, const char *text)
{
    g_autofree char *lead = g_strdup_printf("  %-17s", heading);
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n\t", ' ');
    if (*line)
        ct_render_paragraph(lead, line, &printer->style, printer->out);
}

static void print_label(const Printer *printer, const char *heading, const CtLabel *label)
{
    g_autofree char *text =
        label->type == CT_LABEL_LIST ? g_strjoinv(", ", (char **)label->list) : ct_label_to_string(label);
    print_field(printer, heading, text);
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
           "the events that have none.";
}

static char *describe_sampling(const CtEntry *entry)
{
    if (ct_entry_can_sample(entry) && entry->period)
        return g_strdup_printf("It can be sampled and counted. Its vendor suggests :sa=%" PRIu64 ".",
                               entry->period);
    if (ct_entry_can_sample(entry))
        return g_strdup("It can be sampled and counted.");
    const char *why = g_str_equal(entry->pmu, "msr")
                          ? "like an uncore event, it runs freely and raises no interrupt"
                          : "it is an uncore event, shared by the cores of a socket";
    return g_strdup_printf("It counts but cannot be sampled: %s, so no instruction is to blame for a count. "
                           "Count it with: clocktick stat -a -e %s -- COMMAND",
                           why, entry->name);
}

static char *describe_encoding(const CtEntry *entry, const CtLabel *labels)
{
    GString *encoding = g_string_new(NULL);
    if (labels[CT_ENTRY_CONFIG].type != CT_LABEL_MISSING)
        g_string_append_printf(encoding, "%s %s",
                               entry->source == CT_SOURCE_GENERIC ? "generic event" : "config",
                               labels[CT_ENTRY_CONFIG].text);
    if (labels[CT_EXPLAINED_CONFIG1].type != CT_LABEL_MISSING)
        g_string_append_printf(encoding, ", config1 %s", labels[CT_EXPLAINED_CONFIG1].text);
    if (labels[CT_EXPLAINED_ENCODING].type != CT_LABEL_MISSING)
        g_string_append_printf(encoding, "%s%s", encoding->len ? "; in -e, " : "",
                               labels[CT_EXPLAINED_ENCODING].text);
    return g_string_free(encoding, FALSE);
}

static void print_use(const Printer *printer, const CtEntry *entry, const CtLabel *labels)
{
    g_autofree char *encoding = describe_encoding(entry, labels);
    g_autofree char *sampling = describe_sampling(entry);
    bool lacks_counters = !*entry->counters && entry->source == CT_SOURCE_LIBPFM;
    print_field(printer, "Encoding", encoding);
    print_field(printer, "Counters",
                lacks_counters ? "libpfm4 does not say which can count it." : entry->counters);
    print_label(printer, "Errata", &labels[CT_EXPLAINED_ERRATA]);
    print_field(printer, "Sampling", sampling);
    print_field(printer, "Precise", describe_precision(printer->explanation->model, entry));
}

static void print_description(const Printer *printer, const CtEntry *entry)
{
    if (g_str_has_prefix(entry->details, entry->description)) {
        print_field(printer, "Description", entry->details);
        return;
    }
    print_field(printer, "Description", entry->description);
    print_field(printer, entry->source == CT_SOURCE_LIBPFM ? "Of the family" : "", entry->details);
}

static void print_entry(const Printer *printer, const CtEntry *entry, const CtLabel *labels)
{
    g_autofree char *title =
        g_strdup_printf("%s: %s%s of %s (%s)", entry->name, entry->is_obsolete ? "deprecated " : "",
                        labels[CT_ENTRY_KIND].text, printer->explanation->model->title, entry->pmu);
    ct_render_paragraph("", title, &printer->style, printer->out);
    fputc('\n', printer->out);
    print_description(printer, entry);
    print_label(printer, "Formula", &labels[CT_EXPLAINED_FORMULA]);
    print_label(printer, "Scale and unit", &labels[CT_EXPLAINED_UNIT]);
    print_label(printer, "Look closer if", &labels[CT_EXPLAINED_THRESHOLD]);
    if (!entry->is_metric)
        print_use(printer, entry, labels);
    print_label(printer, "Categories", &labels[CT_ENTRY_CATEGORIES]);
    print_field(printer, "CPUs", printer->explanation->cpus);
    print_label(printer, "Used by metrics", &labels[CT_EXPLAINED_METRICS]);
    print_label(printer, "Used by analyses", &labels[CT_EXPLAINED_ANALYSES]);
    print_label(printer, "Source", &labels[CT_EXPLAINED_SOURCE]);
    if (labels[CT_EXPLAINED_ADVICE].type != CT_LABEL_MISSING)
        fputc('\n', printer->out);
    for (int i = 0; i < CT_ADVICE_PARTS; i++)
        print_label(printer, ct_advice_parts[i].heading, &labels[CT_EXPLAINED_ADVICE + i]);
}

void ct_render_explanation(const CtExplanation *explanation, const CtStyle *style, FILE *out)
{
    Printer printer = {explanation, *style, out};
    printer.style.width = style->width ?: WIDTH_OFF_TERMINAL;
    if (!explanation->entries) {
        fprintf(out, "%s: %s\n\n", explanation->name, explanation->term.origin);
        print_field(&printer, "Description", explanation->term.meaning);
        print_field(&printer, "CPUs", explanation->term.cpus);
        return;
    }
    for (guint i = 0; i < explanation->entries->len; i++) {
        const CtRow *row = explanation->table->rows->pdata[i];
        if (i > 0)
            fputc('\n', out);
        print_entry(&printer, explanation->entries->pdata[i], row->labels);
    }
    ct_render_text_notes(explanation->table->notes, &printer.style, out);
}
