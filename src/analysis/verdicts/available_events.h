/* Fits analyses to the events that a table's columns hold, however they were spelt: by the same name, as
 * perf's "cycles:u", on one core type of a hybrid CPU or, if the CPU is known, by a raw code. */
#pragma once

#include "analysis/query.h"
#include "events/analyses/fit.h"

typedef struct CtAvailableEvents CtAvailableEvents;

/* The table has only its events' columns so far, and outlives this. The machine is the query's, or else the
 * first result's. */
CtAvailableEvents *ct_available_events_new(const CtQuery *query, CtResults *results, const CtTable *table,
                                           GError **error);
void ct_available_events_free(CtAvailableEvents *available);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtAvailableEvents, ct_available_events_free)

/* The fitting that uses the most events. `core_type` keeps it to that PMU, and may be NULL. */
CtFitting *ct_available_events_fit(CtAvailableEvents *available, const CtAnalysis *analysis,
                                   const char *core_type);

/* The sampled column that best stands for time, or NULL. */
const char *ct_available_events_time(const CtAvailableEvents *available);

bool ct_available_events_know_cpu(const CtAvailableEvents *available);
