#include "collect/doctor/verification.h"

#include <math.h>

#include "base/error.h"
#include "base/notes.h"
#include "collect/perf/event_probe.h"
#include "collect/perf/perf.h"
#include "events/analyses/checks.h"
#include "events/analyses/select.h"
#include "events/catalogue/metric.h"
#include "events/host/machine.h"
#include "events/host/pmu.h"
#include "events/resolve/spec_list.h"

#define ANY_WORKLOAD "mixed"

enum {
    /* Interrupts and other programs disturb a run now and then, but a wrong event is wrong each time. */
    ATTEMPTS = 3,
};

typedef struct {
    GPtrArray *verified;
    GHashTable *workloads; /* by name; NULL for one that cannot run here */
} Verifier;

static void verified_free(void *data)
{
    CtVerified *verified = data;
    g_free(verified->event);
    g_free(verified->encoding);
    g_ptr_array_unref(verified->analyses);
    g_free(verified->quantity);
    g_free(verified->refusal);
    g_free(verified);
}

static void release_workload(void *workload)
{
    if (workload)
        ct_workload_free(workload);
}

static const CtWorkload *find_workload(Verifier *verifier, const char *name)
{
    if (name && !g_hash_table_contains(verifier->workloads, name))
        g_hash_table_insert(verifier->workloads, (char *)name, ct_workload_new(name));
    return name ? g_hash_table_lookup(verifier->workloads, name) : NULL;
}

static CtVerified *find_verified(const Verifier *verifier, const char *event)
{
    for (guint i = 0; i < verifier->verified->len; i++)
        if (g_str_equal(((CtVerified *)verifier->verified->pdata[i])->event, event))
            return verifier->verified->pdata[i];
    return NULL;
}

static CtVerified *add_verified(Verifier *verifier, const char *event, const CtCheck *check)
{
    CtVerified *verified = g_new(CtVerified, 1);
    *verified = (CtVerified){
        .event = g_strdup(event),
        .analyses = ct_notes_new(),
        .workload = check->workload,
        .least = check->least,
        .most = check->most,
    };
    g_ptr_array_add(verifier->verified, verified);
    return verified;
}

static GPtrArray *specs_of(CtVerified *verified)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *specs = ct_event_specs_parse((const char *[]){verified->event, NULL}, &error);
    g_clear_pointer(&verified->refusal, g_free);
    if (!specs)
        verified->refusal = g_strdup(error->message);
    else if (!verified->encoding)
        verified->encoding = g_strdup(((const CtEventSpec *)specs->pdata[0])->encoding);
    return specs;
}

/* Summed over an uncore's boxes. Of core types that share a name, as Arm's do, the first stands for all. */
static double count_event(CtVerified *verified, const CtWorkload *workload)
{
    g_autoptr(GPtrArray) specs = specs_of(verified);
    double sum = specs ? 0 : NAN;
    for (guint i = 0; !isnan(sum) && i < specs->len; i++) {
        const CtEventSpec *spec = specs->pdata[i];
        if (i == 0 || spec->is_uncore)
            sum += ct_probe_count(spec, workload, &verified->refusal);
    }
    return sum;
}

static CtCountOutcome judge(const CtCheck *check, double measured)
{
    if (isnan(measured))
        return CT_COUNTS_REFUSED;
    if (measured == 0)
        return CT_COUNTS_NOTHING;
    if (check->most == 0)
        return CT_COUNTS_SOME;
    return measured >= check->least && measured <= check->most ? CT_COUNTS_TRUE : CT_COUNTS_WRONG;
}

static bool is_silent(CtVerified *verified)
{
    g_autoptr(GPtrArray) specs = specs_of(verified);
    return specs && ct_probe_is_silent(specs->pdata[0]);
}

static void verify_event(Verifier *verifier, const char *event)
{
    CtCheck check = ct_check_of_event(event);
    bool is_sure = find_workload(verifier, check.workload) != NULL;
    if (!is_sure)
        check = (CtCheck){ANY_WORKLOAD};
    const CtWorkload *workload = find_workload(verifier, check.workload);
    CtVerified *verified = add_verified(verifier, event, &check);
    verified->measured = NAN;
    verified->outcome = CT_COUNTS_UNTESTED;
    for (int attempt = 0; workload && attempt < ATTEMPTS; attempt++) {
        verified->measured = count_event(verified, workload);
        verified->outcome = judge(&check, verified->measured);
        if (verified->outcome != CT_COUNTS_WRONG)
            break;
    }
    if (verified->outcome == CT_COUNTS_NOTHING && (!is_sure || (check.threshold && !is_silent(verified))))
        verified->outcome = CT_COUNTS_UNTESTED;
}

/* `parts` has a CtVerified for each of the quantity's events. */
static double count_quantity(const CtFitted *fitted, const GPtrArray *parts, const CtWorkload *workload)
{
    g_autofree const char **names = g_new0(const char *, parts->len + 1);
    g_autofree double *values = g_new(double, parts->len);
    g_autofree unsigned *sources = g_new0(unsigned, parts->len);
    for (guint i = 0; i < parts->len; i++) {
        names[i] = fitted->events->pdata[i];
        values[i] = count_event(parts->pdata[i], workload);
    }
    CtMetricScope scope = {names, parts->len, sources, .literals = ""};
    g_autoptr(CtMetric) formula = ct_metric_from_formula("", fitted->formula, &scope, NULL);
    return formula ? ct_metric_evaluate(formula, values, NAN) : NAN;
}

/* A line of memory passes through one of many channels, so only the sum over their events is known. */
static void verify_quantity(Verifier *verifier, const CtFitted *fitted)
{
    if (!fitted->formula || fitted->events->len == 0 || find_verified(verifier, fitted->events->pdata[0]))
        return;
    CtCheck check = ct_check_of_quantity(fitted->quantity->name);
    const CtWorkload *workload = find_workload(verifier, check.workload);
    if (!workload)
        return;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (guint i = 0; i < fitted->events->len; i++)
        g_ptr_array_add(parts, add_verified(verifier, fitted->events->pdata[i], &check));
    double measured = count_quantity(fitted, parts, workload);
    for (int attempt = 1; attempt < ATTEMPTS && judge(&check, measured) == CT_COUNTS_WRONG; attempt++)
        measured = count_quantity(fitted, parts, workload);
    for (guint i = 0; i < parts->len; i++) {
        CtVerified *part = parts->pdata[i];
        part->quantity = g_strdup(fitted->quantity->name);
        part->measured = measured;
        part->outcome = judge(&check, measured);
    }
}

static void verify_fitting(Verifier *verifier, const CtFitting *fitting)
{
    for (guint i = 0; i < fitting->quantities->len; i++)
        verify_quantity(verifier, &g_array_index(fitting->quantities, CtFitted, i));
    for (guint i = 0; i < fitting->events->len; i++) {
        const char *event = fitting->events->pdata[i];
        if (ct_is_time_part(event))
            continue;
        if (!find_verified(verifier, event))
            verify_event(verifier, event);
        ct_notes_add(find_verified(verifier, event)->analyses, "%s", fitting->analysis->name);
    }
}

static bool verify_core_type(Verifier *verifier, const char *core_type, bool for_sampling, GError **error)
{
    g_autoptr(CtCpuEvents) cpu_events = ct_cpu_events_new(NULL, core_type, for_sampling, error);
    if (cpu_events)
        ct_cpu_events_leave_out(cpu_events, ct_perf_lacks_generic);
    for (size_t i = 0; cpu_events && ct_analysis_built_in(i); i++) {
        g_autoptr(CtAnalysis) analysis = ct_analysis_load(ct_analysis_built_in(i), error);
        if (!analysis)
            return false;
        g_autoptr(CtFitting) fitting = ct_cpu_events_fit(cpu_events, analysis);
        verify_fitting(verifier, fitting);
    }
    return cpu_events != NULL;
}

GPtrArray *ct_verify_events(GError **error)
{
    if (!ct_pmus_have_core()) {
        ct_fail(error, CT_ERROR_UNAVAILABLE,
                "there is nothing to verify, because %s. 'clocktick doctor' says how to get counters.",
                ct_no_pmu_clause());
        return NULL;
    }
    g_autoptr(GPtrArray) verified = g_ptr_array_new_with_free_func(verified_free);
    g_autoptr(GHashTable) workloads = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, release_workload);
    Verifier verifier = {verified, workloads};
    g_autoptr(GPtrArray) pmus = ct_pmus_scan();
    for (guint i = pmus->len; i-- > 0;) { /* cpu_core before cpu_atom */
        const CtPmu *pmu = pmus->pdata[i];
        const char *type = g_str_has_prefix(pmu->name, "cpu_") ? pmu->name : NULL;
        /* Where counting uses `slots`, sampling takes other events. */
        g_autofree char *slots = ct_pmu_find_alias(pmu, "slots");
        if (pmu->is_core && (!verify_core_type(&verifier, type, false, error) ||
                             (slots && !verify_core_type(&verifier, type, true, error))))
            return NULL;
    }
    return g_steal_pointer(&verified);
}
