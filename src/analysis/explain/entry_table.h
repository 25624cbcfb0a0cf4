/* The catalogue's entries as rows of a table, for `events` and `explain`. */
#pragma once

#include "analysis/table.h"
#include "events/catalogue/catalogue.h"
#include "events/catalogue/category.h"

/* Each row starts with these labels. */
enum {
    CT_ENTRY_NAME,
    CT_ENTRY_PMU,
    CT_ENTRY_CONFIG,
    CT_ENTRY_PRECISE,
    CT_ENTRY_CAN_SAMPLE,
    CT_ENTRY_CATEGORIES,
    CT_ENTRY_DESCRIPTION,
    CT_ENTRY_CPUS,
    CT_ENTRY_KIND,
    CT_ENTRY_LABELS,
};

/* Its notes say what the catalogue lacks for the model, and whether this machine can count its events. */
CtTable *ct_entry_table_new(CtCatalogue *catalogue, const CtModel *model);

/* Fills the labels that text shows, but for the description, which it shortens. */
CtRow *ct_entry_table_add_brief(CtTable *table, const CtEntry *entry);

/* Fills every label above but the CPUs. */
CtRow *ct_entry_table_add(CtTable *table, CtCatalogue *catalogue, const CtModel *model,
                          const CtCategories *categories, const CtEntry *entry);

/* The short names of an array of CtModel. */
CtLabel ct_entry_table_models(CtTable *table, const GPtrArray *models);
