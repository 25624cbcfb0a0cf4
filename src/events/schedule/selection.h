/* What a run is to measure: events, and the sets of them that belong together. `stat` and `record` both make
 * one, and events/schedule/schedule.h turns it into groups and runs. */
#pragma once

#include "events/spec.h"

typedef struct {
    char *cpu;                 /* the model that names are resolved for; NULL for this machine */
    GPtrArray *specs;          /* of CtEventSpec, in the order asked for */
    GPtrArray *sets;           /* each a GPtrArray of the specs' names */
    GPtrArray *preferred_sets; /* more such sets, which are kept together only where that costs nothing */
    GPtrArray *owners;         /* private, as are the next two */
    GPtrArray *metric_names;
    unsigned groups;
} CtSelection;

CtSelection *ct_selection_new(const char *cpu);
void ct_selection_free(CtSelection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSelection, ct_selection_free)

/* Adds -e values; `lists` ends with NULL. An event that is there already is an error. */
bool ct_selection_add(CtSelection *selection, const char *const *lists, GError **error);

/* Measures these events, at the same moments as far as the counters allow. `events` ends with NULL. Each is
 * the name of one that is there already, or one event or metric in -e's syntax. Sets may overlap. */
bool ct_selection_add_set(CtSelection *selection, const char *const *events, GError **error);

/* Adds a preferred set. Its last event decides which group the others try to join. */
bool ct_selection_add_preferred_set(CtSelection *selection, const char *const *events, GError **error);

/* Adds those of `events` that are not there yet in any spelling. */
bool ct_selection_add_missing(CtSelection *selection, const char *const *events, GError **error);

/* Adds the events of a --metric, NAME or NAME=FORMULA, as a set. Whatever is wrong with it is left for the
 * query to explain. */
void ct_selection_add_metric(CtSelection *selection, const char *definition);
