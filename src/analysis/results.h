/* The results that a view reads. They share their code (see result/sharing.h) and hold no file open, so there
 * may be thousands. */
#pragma once

#include "result/reader.h"

typedef struct CtResults CtResults;

/* `paths` ends with NULL and is copied. Nothing is opened yet. Any of them may be one of perf's files, whose
 * binaries are sought under `symfs` too, which is borrowed and may be NULL. */
CtResults *ct_results_new(const char *const *paths, const char *symfs);

/* Takes one result that is open. */
CtResults *ct_results_new_of(CtResult *result);
void ct_results_free(CtResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtResults, ct_results_free)

/* Strings that every view of them shows, on how they were chosen. The caller may add to them. */
GPtrArray *ct_results_notes(CtResults *results);

guint ct_results_count(const CtResults *results);

/* Worked out from the results and kept with them: see analysis/phases/phases.h. */
typedef struct CtPhases CtPhases;

typedef struct {
    CtPhases *phases; /* or NULL */
    void (*free)(CtPhases *phases);
} CtPhaseCache;

CtPhaseCache *ct_results_phase_cache(CtResults *results);

/* A change that a view makes to the results in memory. */
typedef struct {
    void (*apply)(CtResult *result, guint index, void *data);
    GDestroyNotify free;
} CtAmendment;

/* Takes `data`, and applies it to each result. They must have been opened. Phases that were found before are
 * dropped. */
void ct_results_amend(CtResults *results, const CtAmendment *amendment, void *data);

/* The data that the amendment was made with, or NULL if it has not been made. */
void *ct_results_amended(const CtResults *results, const CtAmendment *amendment);

/* The first call opens them all. NULL if any cannot be opened. */
CtResult *ct_results_get(CtResults *results, guint index, GError **error);
