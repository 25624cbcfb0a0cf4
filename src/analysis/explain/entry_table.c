#include "analysis/explain/entry_table.h"

#include <inttypes.h>

#include "base/notes.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"

static const CtLabelHeading headings[CT_ENTRY_LABELS] = {
    [CT_ENTRY_NAME] = {"name"},
    [CT_ENTRY_PMU] = {"pmu"},
    [CT_ENTRY_CONFIG] = {"config", .not_in_text = true},
    [CT_ENTRY_PRECISE] = {"precise"},
    [CT_ENTRY_CAN_SAMPLE] = {"can_sample", .not_in_text = true},
    [CT_ENTRY_CATEGORIES] = {"categories", .not_in_text = true},
    [CT_ENTRY_DESCRIPTION] = {"description"},
    [CT_ENTRY_CPUS] = {"cpus", .not_in_text = true},
    [CT_ENTRY_KIND] = {"kind", .not_in_text = true},
};

CtTable *ct_entry_table_new(CtCatalogue *catalogue, const CtModel *model)
{
    CtTable *table = ct_table_new();
    for (int i = 0; i < CT_ENTRY_LABELS; i++)
        ct_table_add_heading(table, &headings[i]);
    g_autofree char *gap = ct_catalogue_gap(catalogue, model);
    if (gap)
        ct_notes_add(table->notes, "%s", gap);
    if (model->is_local && !ct_pmus_have_core())
        ct_notes_add(table->notes, "The CPU's own events cannot be used here: %s.", ct_no_pmu_clause());
    return table;
}

static CtLabel flag(bool value)
{
    return (CtLabel){CT_LABEL_FLAG, .integer = value};
}

CtRow *ct_entry_table_add_brief(CtTable *table, const CtEntry *entry)
{
    CtRow *row = ct_table_add_row(table);
    row->labels[CT_ENTRY_NAME] = ct_table_text(table, entry->name);
    row->labels[CT_ENTRY_PMU] = ct_table_text(table, entry->pmu);
    row->labels[CT_ENTRY_PRECISE] = flag(entry->precision != CT_PRECISION_NONE);
    return row;
}

CtRow *ct_entry_table_add(CtTable *table, CtCatalogue *catalogue, const CtModel *model,
                          const CtCategories *categories, const CtEntry *entry)
{
    CtRow *row = ct_entry_table_add_brief(table, entry);
    CtLabel *labels = row->labels;
    g_auto(GStrv) names = ct_categories_of(categories, entry->name, entry->pmu);
    labels[CT_ENTRY_DESCRIPTION] = ct_table_text(table, entry->description);
    labels[CT_ENTRY_CAN_SAMPLE] = flag(ct_entry_can_sample(entry));
    labels[CT_ENTRY_CATEGORIES] = ct_table_list(table, (const char *const *)names);
    labels[CT_ENTRY_KIND] = ct_table_text(table, entry->is_metric ? "metric" : "event");
    uint64_t config[CT_CONFIG_WORDS];
    if (ct_catalogue_config(catalogue, model, entry, config)) {
        g_autofree char *text = g_strdup_printf("0x%" PRIx64, config[0]);
        labels[CT_ENTRY_CONFIG] = ct_table_text(table, text);
    }
    return row;
}

CtLabel ct_entry_table_models(CtTable *table, const GPtrArray *models)
{
    g_autofree const char **names = g_new0(const char *, models->len + 1);
    for (unsigned i = 0; i < models->len; i++)
        names[i] = ((const CtModel *)models->pdata[i])->name;
    return ct_table_list(table, names);
}
