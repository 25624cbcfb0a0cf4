#include "events/analyses/select.h"

#include <string.h>

#include "base/error.h"
#include "base/notes.h"
#include "events/catalogue/catalogue.h"
#include "events/generic.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"
#include "events/resolve/resolve.h"
#include "events/resolve/spec_list.h"
#include "events/syntax/name.h"

#define LARGE_CORES "cpu_core"

struct CtCpuEvents {
    CtCatalogue *catalogue;
    CtResolver *resolver;
    CtFitContext context;
    bool for_sampling;
    CtLacksEvent *lacks;         /* or NULL */
    const char *why_no_counters; /* a clause, or NULL if the core's can be used */
    GHashTable *found;           /* by an event's name: what it is called here, or "" */
};

/* A model without an id is only there to be read, and Linux's generic events are not its own. */
static bool runs_linux(const CtModel *model)
{
    return *model->ids || *model->table;
}

/* The first spec that the event gives, if it can serve. `specs` is set to the array that owns it. */
static const CtEventSpec *try_event(const CtCpuEvents *cpu_events, const char *event, GPtrArray **specs)
{
    *specs = ct_event_specs_probe(cpu_events->resolver, event);
    const CtEventSpec *spec = (*specs)->len > 0 ? (*specs)->pdata[0] : NULL;
    if (!spec || !g_str_equal(spec->name, event) || (spec->is_core && cpu_events->why_no_counters))
        return NULL;
    if (cpu_events->lacks && cpu_events->lacks(&spec->attr))
        return NULL;
    /* Intel's fractions of the slots raise no interrupt of their own. */
    bool only_counts = ct_spec_is_slots(spec) || ct_spec_is_slots_fraction(spec);
    return cpu_events->for_sampling && only_counts ? NULL : spec;
}

/* On a hybrid CPU, dividing one core type's event by the cycles of both would mean nothing. */
static char *look_up(const CtCpuEvents *cpu_events, const char *event)
{
    g_autoptr(GPtrArray) specs = NULL;
    const CtEventSpec *spec =
        runs_linux(cpu_events->context.model) ? try_event(cpu_events, event, &specs) : NULL;
    if (!spec || !spec->is_core || !cpu_events->context.core_type)
        return g_strdup(spec ? event : "");
    g_autofree char *typed = ct_event_on_core_type(event, cpu_events->context.core_type);
    g_autoptr(GPtrArray) typed_specs = NULL;
    return g_strdup(try_event(cpu_events, typed, &typed_specs) ? typed : "");
}

static const char *find_event(const char *event, void *data)
{
    CtCpuEvents *cpu_events = data;
    if (ct_is_time_part(event))
        return cpu_events->for_sampling && runs_linux(cpu_events->context.model) ? event : NULL;
    char *name = g_hash_table_lookup(cpu_events->found, event);
    if (!name)
        g_hash_table_insert(cpu_events->found, g_strdup(event), name = look_up(cpu_events, event));
    return *name ? name : NULL;
}

CtCpuEvents *ct_cpu_events_new(const char *cpu, const char *core_type, bool for_sampling, GError **error)
{
    g_autoptr(CtCpuEvents) cpu_events = g_new0(CtCpuEvents, 1);
    cpu_events->found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    cpu_events->catalogue = ct_catalogue_open(error);
    if (!cpu_events->catalogue)
        return NULL;
    cpu_events->resolver = ct_resolver_new(cpu, error);
    if (!cpu_events->resolver)
        return NULL;
    g_autofree char *literals = cpu ? g_strdup("") : ct_machine_literals(false);
    const char *type = core_type ?: LARGE_CORES;
    cpu_events->context = (CtFitContext){
        .model = ct_catalogue_model(cpu_events->catalogue, cpu, NULL),
        .core_type = ct_resolver_has_pmu(cpu_events->resolver, type) ? type : NULL,
        .has_smt = strstr(literals, "smt_on=1"),
        .find = find_event,
        .data = cpu_events,
    };
    cpu_events->for_sampling = for_sampling;
    cpu_events->why_no_counters = !cpu && !ct_pmus_have_core() ? ct_no_pmu_clause() : NULL;
    if (!core_type || cpu_events->context.core_type)
        return g_steal_pointer(&cpu_events);
    ct_fail(error, CT_ERROR_USAGE, "%s has no core type %s. Name the analysis alone.",
            ct_cpu_events_title(cpu_events), core_type);
    return NULL;
}

void ct_cpu_events_free(CtCpuEvents *cpu_events)
{
    g_clear_pointer(&cpu_events->catalogue, ct_catalogue_free);
    g_clear_pointer(&cpu_events->resolver, ct_resolver_free);
    g_hash_table_unref(cpu_events->found);
    g_free(cpu_events);
}

void ct_cpu_events_leave_out(CtCpuEvents *cpu_events, CtLacksEvent *lacks)
{
    cpu_events->lacks = cpu_events->context.model->is_local ? lacks : NULL;
}

const char *ct_cpu_events_title(const CtCpuEvents *cpu_events)
{
    return cpu_events->context.model->title;
}

CtFitting *ct_cpu_events_fit(CtCpuEvents *cpu_events, const CtAnalysis *analysis)
{
    return ct_fitting_new(analysis, &cpu_events->context);
}

char *ct_cpu_events_code(CtCpuEvents *cpu_events, const char *event)
{
    g_autoptr(GPtrArray) specs = ct_event_specs_probe(cpu_events->resolver, event);
    const CtEventSpec *spec = specs->len == 1 ? specs->pdata[0] : NULL;
    if (!spec || !spec->is_core)
        return NULL;
    return g_strdup_printf("%u %#llx %#llx", spec->attr.type, spec->attr.config, spec->attr.config1);
}

char *ct_cpu_events_remedy(CtCpuEvents *cpu_events)
{
    return cpu_events->why_no_counters
               ? g_strdup_printf("No analysis has its counters, because %s. 'clocktick doctor' says how to "
                                 "get them. Without them, 'clocktick record --simulate --multi-run' answers "
                                 "stalls, bandwidth and cache.",
                                 cpu_events->why_no_counters)
               : ct_catalogue_gap(cpu_events->catalogue, cpu_events->context.model);
}

static bool is_same_event(CtCpuEvents *cpu_events, const char *used, const char *key, const char *code)
{
    g_auto(CtEventName) name = ct_event_name_read(used);
    g_autofree char *used_key = ct_name_key(name.name);
    g_autofree char *used_code = code ? ct_cpu_events_code(cpu_events, used) : NULL;
    return g_str_equal(used_key, key) || (used_code && g_str_equal(used_code, code));
}

GPtrArray *ct_cpu_events_analyses_using(CtCpuEvents *cpu_events, const char *event)
{
    GPtrArray *users = ct_notes_new();
    g_autofree char *key = ct_name_key(event);
    g_autofree char *code = ct_cpu_events_code(cpu_events, event);
    g_auto(GStrv) names = ct_analysis_names();
    for (char **name = names; *name; name++) {
        g_autoptr(CtAnalysis) analysis = ct_analysis_load(*name, NULL);
        g_autoptr(CtFitting) fitting = analysis ? ct_cpu_events_fit(cpu_events, analysis) : NULL;
        for (guint i = 0; fitting && i < fitting->events->len; i++)
            if (is_same_event(cpu_events, fitting->events->pdata[i], key, code))
                ct_notes_add(users, "%s", *name);
    }
    return users;
}

/* " SENTENCES" on where more events could come from, or "". */
static char *remedy(CtCpuEvents *cpu_events)
{
    g_autofree char *gap = cpu_events->why_no_counters
                               ? g_strdup("'clocktick doctor' says how to get counters.")
                               : ct_catalogue_gap(cpu_events->catalogue, cpu_events->context.model);
    return gap ? g_strconcat(" ", gap, NULL) : g_strdup("");
}

static char *cause(const CtCpuEvents *cpu_events, const char *what)
{
    if (cpu_events->why_no_counters)
        return g_strdup(cpu_events->why_no_counters);
    const CtModel *model = cpu_events->context.model;
    bool lacks_import = *model->table && !model->is_imported;
    return g_strdup_printf("%s%s has no events for %s%s", model->is_local ? "this " : "", model->title, what,
                           lacks_import ? " among those known without an import" : "");
}

void ct_cpu_events_add_notes(CtCpuEvents *cpu_events, const CtFitting *fitting, GPtrArray *notes)
{
    g_autofree char *gap = ct_fitting_describe_gap(fitting);
    if (gap) {
        g_autofree char *why = cause(cpu_events, fitting->lacking->len == 1 ? "it" : "them");
        g_autofree char *more = remedy(cpu_events);
        ct_notes_add(notes, "%s: %s.%s", gap, why, more);
    }
    const char *type = cpu_events->context.core_type;
    if (type && g_str_has_prefix(fitting->events->pdata[0], type))
        ct_notes_add(
            notes,
            "this CPU has several core types, and the analysis sees only what runs on the %s cores. Pin "
            "the program to those with taskset. --analysis %s/%s/ is for the others.",
            type, g_str_equal(type, LARGE_CORES) ? "cpu_atom" : LARGE_CORES,
            fitting->analysis->path ?: fitting->analysis->name);
    ct_notes_extend(notes, fitting->caveats);
}

char *ct_cpu_events_why_not(CtCpuEvents *cpu_events, const CtFitting *fitting)
{
    const CtAnalysis *analysis = fitting->analysis;
    g_autofree char *why = cause(cpu_events, "it");
    g_autofree char *absent = ct_fitting_describe_absent(fitting);
    g_autofree char *more = remedy(cpu_events);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the analysis %s cannot be made: %s.", analysis->name, why);
    if (*absent && (analysis->path || !cpu_events->why_no_counters))
        g_string_append_printf(text, " It looked for %s.", absent);
    g_string_append_printf(text, "%s%s%s", more, analysis->advice ? " " : "", analysis->advice ?: "");
    return g_string_free(text, FALSE);
}

static bool is_denominator(const char *event)
{
    g_auto(CtEventName) name = ct_event_name_read(event);
    const CtGenericEvent *generic = ct_generic_find(name.name);
    return generic && generic->type == PERF_TYPE_HARDWARE &&
           (generic->config == PERF_COUNT_HW_CPU_CYCLES || generic->config == PERF_COUNT_HW_INSTRUCTIONS);
}

/* Cycles and instructions come first, if they are wanted at all. */
static GStrv events_to_measure(const GPtrArray *events, bool with_denominators)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; with_denominators && i < events->len; i++)
        if (is_denominator(events->pdata[i]))
            g_strv_builder_add(names, events->pdata[i]);
    for (guint i = 0; i < events->len; i++)
        if (!ct_is_time_part(events->pdata[i]) && !is_denominator(events->pdata[i]))
            g_strv_builder_add(names, events->pdata[i]);
    return g_strv_builder_end(names);
}

/* Cycles and instructions stand in nearly every formula, and can be in only one group. So the other events,
 * which are subtracted from each other and suffer most from being apart, are grouped first. */
static bool add_fitting(CtSelection *selection, const CtFitting *fitting, GError **error)
{
    g_auto(GStrv) all = events_to_measure(fitting->events, true);
    if (!ct_selection_add_missing(selection, (const char *const *)all, error))
        return false;
    for (guint i = 0; i < fitting->columns->len; i++) {
        const CtFitted *column = fitting->columns->pdata[i];
        g_auto(GStrv) set = events_to_measure(column->events, false);
        g_auto(GStrv) preferred_set = events_to_measure(column->events, true);
        if (!ct_selection_add_set(selection, (const char *const *)set, error) ||
            !ct_selection_add_preferred_set(selection, (const char *const *)preferred_set, error))
            return false;
    }
    return true;
}

bool ct_selection_add_analysis(CtSelection *selection, const CtAnalysisUse *use, GPtrArray *notes,
                               bool *needs_time, GError **error)
{
    g_autofree char *core_type = NULL;
    g_free(ct_analysis_split_name(use->name, &core_type));
    g_autoptr(CtAnalysis) analysis = ct_analysis_load(use->name, error);
    g_autoptr(CtCpuEvents) cpu_events =
        analysis ? ct_cpu_events_new(selection->cpu, core_type, use->for_sampling, error) : NULL;
    if (!cpu_events)
        return false;
    ct_cpu_events_leave_out(cpu_events, use->lacks);
    cpu_events->why_no_counters = use->why_no_counters ?: cpu_events->why_no_counters;
    g_autoptr(CtFitting) fitting = ct_cpu_events_fit(cpu_events, analysis);
    if (fitting->columns->len == 0) {
        g_autofree char *why = ct_cpu_events_why_not(cpu_events, fitting);
        return ct_fail(error, CT_ERROR_UNAVAILABLE, "%s", why);
    }
    ct_cpu_events_add_notes(cpu_events, fitting, notes);
    *needs_time = g_ptr_array_find_with_equal_func(fitting->events, CT_TIME_ON_LOADS, g_str_equal, NULL);
    return add_fitting(selection, fitting, error);
}
