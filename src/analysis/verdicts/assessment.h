/* A query's --analysis: its columns over the events that the results hold, and its verdict. */
#pragma once

#include "analysis/columns/metrics.h"

typedef struct CtAssessment CtAssessment;

/* Where the results are simulated and the analysis has a form for that, makes the query take it, with its
 * keys.
 * `--by socket` keeps to the memory controllers' counts. */
void ct_assessment_choose_form(CtQuery *query, CtResults *results);

/* The table has only its events' columns so far, and may gain the parts of the sampled time. It is an error
 * if the results can give none of the analysis's columns. */
CtAssessment *ct_assessment_new(const CtQuery *query, CtResults *results, CtTable *table, GError **error);
void ct_assessment_free(CtAssessment *assessment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtAssessment, ct_assessment_free)

/* Also takes out of text what would crowd a table with keys. */
bool ct_assessment_add_columns(CtAssessment *assessment, CtMetrics *metrics, CtTable *table, GError **error);

/* The name of the column that rows are best sorted by. */
const char *ct_assessment_lead(const CtAssessment *assessment);

/* Takes out the events that cannot be believed, once they have been gathered. */
void ct_assessment_screen(const CtAssessment *assessment, CtResults *results, CtTable *table);

/* Adds the notes and the verdict, once the metrics have been evaluated. */
void ct_assessment_conclude(const CtAssessment *assessment, const CtMetrics *metrics, CtTable *table);
