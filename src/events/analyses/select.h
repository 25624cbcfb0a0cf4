/* Fits analyses to what a CPU can measure: this machine's, or a model's. */
#pragma once

#include "events/analyses/fit.h"
#include "events/schedule/selection.h"

/* A CPU, and what has been found out about its events. */
typedef struct CtCpuEvents CtCpuEvents;

/* `cpu` is a model, or NULL for this machine. On a hybrid CPU analyses keep to one core type, the large one
 * if `core_type` is NULL. Both are borrowed. */
CtCpuEvents *ct_cpu_events_new(const char *cpu, const char *core_type, bool for_sampling, GError **error);
void ct_cpu_events_free(CtCpuEvents *cpu_events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCpuEvents, ct_cpu_events_free)

/* Whether this machine's kernel turns an event down, though its name resolves. */
typedef bool CtLacksEvent(const struct perf_event_attr *attr);

/* Keeps such events out of later fittings. It has no effect for a model. */
void ct_cpu_events_leave_out(CtCpuEvents *cpu_events, CtLacksEvent *lacks);

const char *ct_cpu_events_title(const CtCpuEvents *cpu_events);

CtFitting *ct_cpu_events_fit(CtCpuEvents *cpu_events, const CtAnalysis *analysis);

/* The same text for every name of one core event here, such as "4 0x1000879 0"; NULL for any other. The
 * caller frees it. */
char *ct_cpu_events_code(CtCpuEvents *cpu_events, const char *event);

/* Adds what the user should know of a fitting here: what it leaves out and why, and its caveats. */
void ct_cpu_events_add_notes(CtCpuEvents *cpu_events, const CtFitting *fitting, GPtrArray *notes);

/* Sentences on where more events could come from, or NULL. The caller frees them. */
char *ct_cpu_events_remedy(CtCpuEvents *cpu_events);

/* Why a fitting has no columns, and the way forward. The caller frees it. */
char *ct_cpu_events_why_not(CtCpuEvents *cpu_events, const CtFitting *fitting);

/* The names of the analyses that use an event here, at any threshold. The array owns them. */
GPtrArray *ct_cpu_events_analyses_using(CtCpuEvents *cpu_events, const char *event);

typedef struct {
    const char *name; /* as the user gave it */
    bool for_sampling;
    const char *why_no_counters; /* a clause, if the core's counters are known to be of no use */
    CtLacksEvent *lacks;
} CtAnalysisUse;

/* Adds an analysis's events, with a set for each of its formulas. It leaves the timer to the caller, and sets
 * `needs_time` if that is wanted. */
bool ct_selection_add_analysis(CtSelection *selection, const CtAnalysisUse *use, GPtrArray *notes,
                               bool *needs_time, GError **error);
