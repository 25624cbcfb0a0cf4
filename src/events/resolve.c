#include "events/resolve.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/suggest.h"
#include "events/generic.h"
#include "events/pmu.h"
#include "events/settings.h"
#include "events/terms.h"
#include "events/tracepoint.h"

struct CtResolver {
    GPtrArray *pmus;
    GPtrArray *cores; /* borrowed from `pmus` */
};

/* One request on its way to being specs. */
typedef struct {
    CtResolver *resolver;
    const CtEventRequest *request;
    char *const *suffixes; /* the words that follow the name */
    GPtrArray *specs;
} Job;

CtResolver *ct_resolver_new(void)
{
    CtResolver *resolver = g_new0(CtResolver, 1);
    resolver->pmus = ct_pmus_scan();
    resolver->cores = g_ptr_array_new();
    for (unsigned i = 0; i < resolver->pmus->len; i++)
        if (((CtPmu *)resolver->pmus->pdata[i])->is_core)
            g_ptr_array_add(resolver->cores, resolver->pmus->pdata[i]);
    return resolver;
}

void ct_resolver_free(CtResolver *resolver)
{
    g_ptr_array_unref(resolver->cores);
    g_ptr_array_unref(resolver->pmus);
    g_free(resolver);
}

static CtEventSpec *add_spec(const Job *job, const char *pmu, uint32_t type, uint64_t config)
{
    CtEventSpec *spec = g_new(CtEventSpec, 1);
    *spec = (CtEventSpec){
        .name = g_strdup(job->request->text),
        .pmu = g_strdup(pmu),
        .attr = {.size = sizeof spec->attr, .type = type, .config = config},
        .group = job->request->group,
        .scale = 1,
        .can_sample = true,
    };
    g_ptr_array_add(job->specs, spec);
    return spec;
}

static CtEventSpec *add_pmu_spec(const Job *job, const CtPmu *pmu)
{
    CtEventSpec *spec = add_spec(job, pmu->name, pmu->type, 0);
    spec->can_sample = ct_pmu_can_sample(pmu);
    spec->is_core = pmu->is_core;
    spec->is_uncore = pmu->is_uncore;
    if (pmu->cpus && (pmu->is_uncore || job->resolver->cores->len > 1))
        spec->cpus = g_array_ref(pmu->cpus);
    return spec;
}

/* Applies `definition`, which may be NULL, and then everything that the user wrote after the name. */
static bool configure(const Job *job, CtEventSpec *spec, const CtPmu *pmu, const char *definition,
                      GError **error)
{
    g_autoptr(GPtrArray) terms = ct_terms_parse(definition ?: "");
    for (unsigned i = 0; job->request->terms && i < job->request->terms->len; i++) {
        const CtTerm *term = job->request->terms->pdata[i];
        ct_terms_add(terms, term->key, term->value);
    }
    for (char *const *word = job->suffixes; *word; word++) {
        g_auto(GStrv) halves = g_strsplit(*word, "=", 2);
        if (ct_is_term_word(*word))
            ct_terms_add(terms, halves[0], halves[1]);
        else if (!ct_spec_apply_modifiers(spec, *word, error))
            return false;
    }
    const char *shared = job->request->group_modifiers;
    return ct_spec_apply_terms(spec, pmu, terms, error) &&
           (!shared || ct_spec_apply_modifiers(spec, shared, error));
}

/* A generic or raw event goes to each core type, or to none where there is no PMU: opening it tells why. */
static bool add_core_event(const Job *job, uint32_t type, uint64_t config, GError **error)
{
    const GPtrArray *cores = job->resolver->cores;
    if (cores->len == 0) {
        CtEventSpec *spec = add_spec(job, "cpu", type, config);
        spec->is_core = true;
        return configure(job, spec, NULL, NULL, error);
    }
    for (unsigned i = 0; i < cores->len; i++) {
        const CtPmu *pmu = cores->pdata[i];
        CtEventSpec *spec = add_pmu_spec(job, pmu);
        spec->attr.config = config;
        if (type != PERF_TYPE_RAW || cores->len == 1)
            spec->attr.type = type;
        if (type != PERF_TYPE_RAW && cores->len > 1)
            spec->attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
        if (!configure(job, spec, type == PERF_TYPE_RAW ? pmu : NULL, NULL, error))
            return false;
    }
    return true;
}

static bool add_by_number(const Job *job, uint32_t type, uint64_t config, GError **error)
{
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return add_core_event(job, type, config, error);
    if (type == PERF_TYPE_SOFTWARE)
        return configure(job, add_spec(job, "software", type, config), NULL, NULL, error);
    for (unsigned i = 0; i < job->resolver->pmus->len; i++) {
        const CtPmu *pmu = job->resolver->pmus->pdata[i];
        if (pmu->type == type) {
            CtEventSpec *spec = add_pmu_spec(job, pmu);
            spec->attr.config = config;
            return configure(job, spec, pmu, NULL, error);
        }
    }
    return ct_fail(error, CT_ERROR_USAGE, "no PMU in /sys/bus/event_source/devices has the type %u.", type);
}

static bool add_breakpoint(Job *job, GError **error)
{
    g_auto(GStrv) place = g_strsplit(*job->suffixes++, "/", 2);
    uint64_t address, length = 0;
    if (!place[0] || !ct_parse_count(place[0], &address) ||
        (place[1] && (!ct_parse_count(place[1], &length) || length < 1 || length > HW_BREAKPOINT_LEN_8)))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a length of 1, 2, 4 or 8 and an access "
            "of r, w, rw or x, as in 'mem:0x404028/8:w'.");
    const char *access = *job->suffixes;
    unsigned type = HW_BREAKPOINT_RW;
    if (access && *access && access[strspn(access, "rwx")] == '\0') {
        type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) | (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
               (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
        job->suffixes++;
    }
    if (type > HW_BREAKPOINT_X)
        return ct_fail(error, CT_ERROR_USAGE,
                       "a breakpoint watches execution (x) or data (r, w, rw), not both.");
    CtEventSpec *spec = add_spec(job, "breakpoint", PERF_TYPE_BREAKPOINT, 0);
    spec->attr.bp_type = type;
    spec->attr.bp_addr = address;
    spec->attr.bp_len = length ?: HW_BREAKPOINT_LEN_4;
#ifdef __x86_64__
    if (type == HW_BREAKPOINT_X && !length)
        spec->attr.bp_len = sizeof(long);
#endif
    return configure(job, spec, NULL, NULL, error);
}

static bool add_tracepoints(Job *job, GError **error)
{
    char *const *words = job->request->words;
    g_auto(GStrv) names = ct_tracepoints_match(words[0], *job->suffixes++, error);
    if (!names)
        return false;
    const char *after_name = job->request->text + strlen(words[0]) + 1 + strlen(words[1]);
    for (char **name = names; *name; name++) {
        uint64_t id;
        if (!ct_tracepoint_id(*name, &id, error))
            return false;
        CtEventSpec *spec = add_spec(job, "tracepoint", PERF_TYPE_TRACEPOINT, id);
        g_free(spec->name);
        spec->name = g_strconcat(*name, after_name, NULL);
        if (!configure(job, spec, NULL, NULL, error))
            return false;
    }
    return true;
}

/* The PMUs that `name` means. "cpu" is every core type, whatever this machine calls them. */
static GPtrArray *pmus_called(const CtResolver *resolver, const char *name)
{
    GPtrArray *pmus = g_ptr_array_new();
    for (unsigned i = 0; i < resolver->pmus->len; i++) {
        CtPmu *pmu = resolver->pmus->pdata[i];
        if (ct_pmu_answers_to(pmu, name) || (pmu->is_core && g_str_equal(name, "cpu")))
            g_ptr_array_add(pmus, pmu);
    }
    return pmus;
}

static GPtrArray *pmus_with_alias(const CtResolver *resolver, const char *name)
{
    GPtrArray *pmus = g_ptr_array_new();
    for (unsigned i = 0; i < resolver->pmus->len; i++) {
        g_autofree char *alias = ct_pmu_find_alias(resolver->pmus->pdata[i], name);
        if (alias)
            g_ptr_array_add(pmus, resolver->pmus->pdata[i]);
    }
    return pmus;
}

static bool add_on_pmus(const Job *job, const GPtrArray *pmus, const char *definition, GError **error)
{
    for (unsigned i = 0; i < pmus->len; i++)
        if (!configure(job, add_pmu_spec(job, pmus->pdata[i]), pmus->pdata[i], definition, error))
            return false;
    return true;
}

static bool refuse_name(const Job *job, GError **error)
{
    const char *name = job->request->words[0];
    if (job->request->terms && g_str_equal(name, "cpu"))
        return ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "this machine has no PMU, as is usual in a virtual machine. 'cpu-clock' works without one.");
    CtSuggestion suggestion = {.typed = name};
    for (const CtGenericEvent *event = ct_generic_events(); event->name; event++)
        ct_suggestion_offer(&suggestion, event->name);
    for (unsigned i = 0; job->request->terms && i < job->resolver->pmus->len; i++)
        ct_suggestion_offer(&suggestion, ((CtPmu *)job->resolver->pmus->pdata[i])->name);
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    return ct_fail(error, CT_ERROR_USAGE, "there is no such event%s.%s", job->request->terms ? " or PMU" : "",
                   sentence);
}

static bool looks_like_tracepoint(char *const *words)
{
    return words[1] && *words[1] && !ct_is_modifiers(words[1]) && !ct_is_term_word(words[1]);
}

bool ct_resolve(CtResolver *resolver, const CtEventRequest *request, GPtrArray *specs, GError **error)
{
    char *const *words = request->words;
    Job job = {resolver, request, words + 1, specs};
    const CtGenericEvent *generic = ct_generic_find(words[0]);
    uint64_t type, config;
    if (g_str_equal(words[0], "mem") && words[1])
        return add_breakpoint(&job, error);
    if (looks_like_tracepoint(words) && ct_tracepoint_has_system(words[0]))
        return add_tracepoints(&job, error);
    if (generic)
        return add_by_number(&job, generic->type, generic->config, error);
    if (ct_parse_raw_code(words[0], &config))
        return add_core_event(&job, PERF_TYPE_RAW, config, error);
    if (words[1] && ct_parse_count(words[0], &type) && type <= G_MAXUINT32 &&
        ct_parse_count(words[1], &config)) {
        job.suffixes++;
        return add_by_number(&job, type, config, error);
    }
    g_autoptr(GPtrArray) called = pmus_called(resolver, words[0]);
    if (request->terms && called->len > 0)
        return add_on_pmus(&job, called, NULL, error);
    g_autoptr(GPtrArray) having = pmus_with_alias(resolver, words[0]);
    if (having->len > 0)
        return add_on_pmus(&job, having, words[0], error);
    return looks_like_tracepoint(words) ? add_tracepoints(&job, error) : refuse_name(&job, error);
}
