#include "events/analyses/select.h"

#include <string.h>

#include "base/error.h"
#include "base/notes.h"
#include "events/catalogue/catalogue.h"
#include "events/generic.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"
#include "events/resolve/resolve.h"
#include "events/syntax/name.h"

#define LARGE_CORES "cpu_core"

struct CtOffer {
    CtCatalogue *catalogue;
    CtResolver *resolver;
    CtVenue venue;
    bool for_sampling;
    const char *why_no_counters; /* a clause, or NULL if the core's can be used */
    GHashTable *found;           /* by an event's name: what it is called here, or "" */
};

/* A model without an id is only there to be read, and Linux's generic events are not its own. */
static bool runs_linux(const CtModel *model)
{
    return *model->ids || *model->table;
}

/* The first spec that the event gives, if it can serve. `specs` is set to the array that owns it. */
static const CtEventSpec *try_event(const CtOffer *offer, const char *event, GPtrArray **specs)
{
    *specs = ct_event_specs_probe(offer->resolver, event);
    const CtEventSpec *spec = (*specs)->len > 0 ? (*specs)->pdata[0] : NULL;
    if (!spec || !g_str_equal(spec->name, event) || (spec->is_core && offer->why_no_counters))
        return NULL;
    /* Intel's fractions of the slots raise no interrupt of their own. */
    return offer->for_sampling && (ct_spec_is_slots(spec) || ct_spec_is_slots_fraction(spec)) ? NULL : spec;
}

/* On a hybrid CPU, dividing one core type's event by the cycles of both would mean nothing. */
static char *look_up(const CtOffer *offer, const char *event)
{
    g_autoptr(GPtrArray) specs = NULL;
    const CtEventSpec *spec = runs_linux(offer->venue.model) ? try_event(offer, event, &specs) : NULL;
    if (!spec || !spec->is_core || !offer->venue.core_type)
        return g_strdup(spec ? event : "");
    g_autofree char *typed = ct_event_on_core_type(event, offer->venue.core_type);
    g_autoptr(GPtrArray) typed_specs = NULL;
    return g_strdup(try_event(offer, typed, &typed_specs) ? typed : "");
}

static const char *find_event(const char *event, void *data)
{
    CtOffer *offer = data;
    if (ct_is_time_part(event))
        return offer->for_sampling && runs_linux(offer->venue.model) ? event : NULL;
    char *name = g_hash_table_lookup(offer->found, event);
    if (!name)
        g_hash_table_insert(offer->found, g_strdup(event), name = look_up(offer, event));
    return *name ? name : NULL;
}

CtOffer *ct_offer_new(const char *cpu, const char *core_type, bool for_sampling, GError **error)
{
    g_autoptr(CtOffer) offer = g_new0(CtOffer, 1);
    offer->found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!(offer->catalogue = ct_catalogue_open(error)) || !(offer->resolver = ct_resolver_new(cpu, error)))
        return NULL;
    g_autofree char *literals = cpu ? g_strdup("") : ct_machine_literals(false);
    const char *type = core_type ?: LARGE_CORES;
    offer->venue = (CtVenue){
        .model = ct_catalogue_model(offer->catalogue, cpu, NULL),
        .core_type = ct_resolver_has_pmu(offer->resolver, type) ? type : NULL,
        .has_smt = strstr(literals, "smt_on=1"),
        .find = find_event,
        .data = offer,
    };
    offer->for_sampling = for_sampling;
    offer->why_no_counters = !cpu && !ct_pmus_have_core() ? ct_no_pmu_clause() : NULL;
    if (!core_type || offer->venue.core_type)
        return g_steal_pointer(&offer);
    ct_fail(error, CT_ERROR_USAGE, "%s has no core type %s. Name the analysis alone.", ct_offer_title(offer),
            core_type);
    return NULL;
}

void ct_offer_free(CtOffer *offer)
{
    g_clear_pointer(&offer->catalogue, ct_catalogue_free);
    g_clear_pointer(&offer->resolver, ct_resolver_free);
    g_hash_table_unref(offer->found);
    g_free(offer);
}

const char *ct_offer_title(const CtOffer *offer)
{
    return offer->venue.model->title;
}

CtFitting *ct_offer_fit(CtOffer *offer, const CtAnalysis *analysis)
{
    return ct_fitting_new(analysis, &offer->venue);
}

char *ct_offer_code(CtOffer *offer, const char *event)
{
    g_autoptr(GPtrArray) specs = ct_event_specs_probe(offer->resolver, event);
    const CtEventSpec *spec = specs->len == 1 ? specs->pdata[0] : NULL;
    if (!spec || !spec->is_core)
        return NULL;
    return g_strdup_printf("%u %#llx %#llx", spec->attr.type, spec->attr.config, spec->attr.config1);
}

char *ct_offer_remedy(CtOffer *offer)
{
    return offer->why_no_counters
               ? g_strdup_printf("No analysis has its counters, because %s. 'clocktick doctor' says how to "
                                 "get them, and 'clocktick record --analysis stalls' works without.",
                                 offer->why_no_counters)
               : ct_catalogue_gap(offer->catalogue, offer->venue.model);
}

static bool is_same_event(CtOffer *offer, const char *used, const char *key, const char *code)
{
    g_auto(CtEventName) name = ct_event_name_read(used);
    g_autofree char *used_key = ct_name_key(name.name);
    g_autofree char *used_code = code ? ct_offer_code(offer, used) : NULL;
    return g_str_equal(used_key, key) || (used_code && g_str_equal(used_code, code));
}

GPtrArray *ct_offer_analyses_using(CtOffer *offer, const char *event)
{
    GPtrArray *users = ct_notes_new();
    g_autofree char *key = ct_name_key(event);
    g_autofree char *code = ct_offer_code(offer, event);
    g_auto(GStrv) names = ct_analysis_names();
    for (char **name = names; *name; name++) {
        g_autoptr(CtAnalysis) analysis = ct_analysis_load(*name, NULL);
        g_autoptr(CtFitting) fitting = analysis ? ct_offer_fit(offer, analysis) : NULL;
        for (guint i = 0; fitting && i < fitting->events->len; i++)
            if (is_same_event(offer, fitting->events->pdata[i], key, code))
                ct_notes_add(users, "%s", *name);
    }
    return users;
}

/* " SENTENCES" on where more events could come from, or "". */
static char *remedy(CtOffer *offer)
{
    g_autofree char *gap = offer->why_no_counters ? g_strdup("'clocktick doctor' says how to get counters.")
                                                  : ct_catalogue_gap(offer->catalogue, offer->venue.model);
    return gap ? g_strconcat(" ", gap, NULL) : g_strdup("");
}

static char *cause(const CtOffer *offer, const char *what)
{
    const CtModel *model = offer->venue.model;
    return offer->why_no_counters
               ? g_strdup(offer->why_no_counters)
               : g_strdup_printf(
                     "%s%s has no events for %s%s", model->is_local ? "this " : "", model->title, what,
                     *model->table && !model->is_imported ? " among those known without an import" : "");
}

void ct_offer_add_notes(CtOffer *offer, const CtFitting *fitting, GPtrArray *notes)
{
    g_autofree char *gap = ct_fitting_describe_gap(fitting);
    if (gap) {
        g_autofree char *why = cause(offer, fitting->lacking->len == 1 ? "it" : "them");
        g_autofree char *more = remedy(offer);
        ct_notes_add(notes, "%s: %s.%s", gap, why, more);
    }
    const char *type = offer->venue.core_type;
    if (type && g_str_has_prefix(fitting->events->pdata[0], type))
        ct_notes_add(
            notes,
            "this CPU has several core types, and the analysis sees only what runs on the %s cores. Pin "
            "the program to those with taskset. --analysis %s/%s/ is for the others.",
            type, g_str_equal(type, LARGE_CORES) ? "cpu_atom" : LARGE_CORES,
            fitting->analysis->path ?: fitting->analysis->name);
    ct_notes_extend(notes, fitting->caveats);
}

char *ct_offer_why_not(CtOffer *offer, const CtFitting *fitting)
{
    const CtAnalysis *analysis = fitting->analysis;
    g_autofree char *why = cause(offer, "it");
    g_autofree char *absent = ct_fitting_describe_absent(fitting);
    g_autofree char *more = remedy(offer);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the analysis %s cannot be made: %s.", analysis->name, why);
    if (*absent && (analysis->path || !offer->why_no_counters))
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
        g_auto(GStrv) wish = events_to_measure(column->events, true);
        if (!ct_selection_add_set(selection, (const char *const *)set, error) ||
            !ct_selection_add_wish(selection, (const char *const *)wish, error))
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
    g_autoptr(CtOffer) offer =
        analysis ? ct_offer_new(selection->cpu, core_type, use->for_sampling, error) : NULL;
    if (!offer)
        return false;
    offer->why_no_counters = use->why_no_counters ?: offer->why_no_counters;
    g_autoptr(CtFitting) fitting = ct_offer_fit(offer, analysis);
    if (fitting->columns->len == 0) {
        g_autofree char *why = ct_offer_why_not(offer, fitting);
        return ct_fail(error, CT_ERROR_UNAVAILABLE, "%s", why);
    }
    ct_offer_add_notes(offer, fitting, notes);
    *needs_time = g_ptr_array_find_with_equal_func(fitting->events, CT_TIME_ON_LOADS, g_str_equal, NULL);
    return add_fitting(selection, fitting, error);
}
