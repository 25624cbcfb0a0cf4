/* Fits analyses to the events that were measured, however they were spelt: by the same name, as
 * perf's "cycles:u", on one core type of a hybrid CPU or, if the CPU is known, by a raw code. */
#pragma once

#include "events/analyses/fit.h"

typedef struct {
    const char *name;     /* outlives the CtAvailableEvents */
    const char *encoding; /* or "" */
    bool is_profile;      /* it was sampled, in the program's own code */
} CtMeasuredEvent;

typedef struct {
    const char *cpu;      /* a model that the user names, or NULL */
    const char *cpu_id;   /* of the machine that measured, or "" */
    const char *literals; /* likewise */
    const GArray *events; /* CtMeasuredEvent */
} CtMeasuredEvents;

typedef struct CtAvailableEvents CtAvailableEvents;

CtAvailableEvents *ct_available_events_new(const CtMeasuredEvents *measured, GError **error);
void ct_available_events_free(CtAvailableEvents *available);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtAvailableEvents, ct_available_events_free)

/* The fitting that uses the most events. `core_type` keeps it to that PMU, and may be NULL. */
CtFitting *ct_available_events_fit(CtAvailableEvents *available, const CtAnalysis *analysis,
                                   const char *core_type);

/* The sampled event that best stands for time, or NULL. */
const char *ct_available_events_time(const CtAvailableEvents *available);

bool ct_available_events_know_cpu(const CtAvailableEvents *available);
