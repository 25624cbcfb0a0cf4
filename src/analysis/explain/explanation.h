/* Everything that is known of one event, metric or column, for `explain`. */
#pragma once

#include "analysis/explain/entry_table.h"
#include "analysis/explain/glossary.h"

/* The labels after those of entry_table.h; the parts of the advice follow these. */
enum {
    CT_EXPLAINED_DETAILS = CT_ENTRY_LABELS,
    CT_EXPLAINED_ENCODING,
    CT_EXPLAINED_CONFIG1,
    CT_EXPLAINED_FORMULA,
    CT_EXPLAINED_THRESHOLD,
    CT_EXPLAINED_UNIT,
    CT_EXPLAINED_COUNTERS,
    CT_EXPLAINED_ERRATA,
    CT_EXPLAINED_METRICS,
    CT_EXPLAINED_ANALYSES,
    CT_EXPLAINED_SOURCE,
    CT_EXPLAINED_ADVICE,
};

typedef struct {
    char *name; /* as it was typed */
    CtCatalogue *catalogue;
    const CtModel *model;
    GPtrArray *entries;   /* CtEntry, one for each PMU that has it; NULL for a column */
    char *cpus;           /* those that have the entries, in words */
    CtGlossaryEntry term; /* of a column */
    CtTable *table;       /* a row for each entry, or one for the column */
} CtExplanation;

/* `catalogue` must outlive it. */
CtExplanation *ct_explanation_new(CtCatalogue *catalogue, const CtModel *model, const char *typed,
                                  GError **error);
void ct_explanation_free(CtExplanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtExplanation, ct_explanation_free)
