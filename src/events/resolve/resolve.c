/* The cheap meanings of a name are tried first, so that the usual events never load the catalogue. */
#include "events/resolve/resolve.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "events/catalogue/foreign_pmus.h"
#include "events/catalogue/metric.h"
#include "events/catalogue/unknown_names.h"
#include "events/generic.h"
#include "events/host/cpu.h"
#include "events/host/machine.h"
#include "events/host/tracepoint.h"
#include "events/resolve/settings.h"
#include "events/resolve/vendor.h"
#include "events/syntax/name.h"

struct CtResolver {
    GPtrArray *pmus;
    const char *cpu; /* NULL for this machine */
    bool is_hybrid;
    CtCatalogue *catalogue; /* NULL until it is needed */
    bool is_in_metric;
    bool is_probing;
};

CtResolver *ct_resolver_new(const char *cpu, GError **error)
{
    g_autoptr(CtCatalogue) catalogue = cpu ? ct_catalogue_open(error) : NULL;
    const CtModel *model = catalogue ? ct_catalogue_stand_for(catalogue, cpu, error) : NULL;
    if (cpu && !model)
        return NULL;
    CtResolver *resolver = g_new0(CtResolver, 1);
    resolver->pmus = model ? ct_pmus_of_model(catalogue, model) : ct_pmus_scan();
    resolver->catalogue = g_steal_pointer(&catalogue);
    resolver->cpu = cpu;
    unsigned cores = 0;
    for (unsigned i = 0; i < resolver->pmus->len; i++)
        cores += ((CtPmu *)resolver->pmus->pdata[i])->is_core;
    resolver->is_hybrid = cores > 1;
    return resolver;
}

void ct_resolver_free(CtResolver *resolver)
{
    g_ptr_array_unref(resolver->pmus);
    g_clear_pointer(&resolver->catalogue, ct_catalogue_free);
    g_free(resolver);
}

static bool open_catalogue(CtResolver *resolver, GError **error)
{
    return resolver->catalogue || (resolver->catalogue = ct_catalogue_open(error));
}

static GPtrArray *pmus_called(const CtResolver *resolver, const char *name)
{
    GPtrArray *pmus = g_ptr_array_new();
    for (unsigned i = 0; i < resolver->pmus->len; i++)
        if (ct_pmu_answers_to(resolver->pmus->pdata[i], name))
            g_ptr_array_add(pmus, resolver->pmus->pdata[i]);
    return pmus;
}

static bool is_listed(const GPtrArray *specs, const char *name)
{
    g_auto(CtEventName) wanted = ct_event_name_read(name);
    for (unsigned i = 0; i < specs->len; i++) {
        g_auto(CtEventName) listed = ct_event_name_read(((const CtEventSpec *)specs->pdata[i])->name);
        if (g_str_equal(listed.identity, wanted.identity))
            return true;
    }
    return false;
}

static bool add_metric_input(CtResolver *resolver, const CtSpecBuilder *build, const char *name,
                             GError **error)
{
    g_autoptr(GPtrArray) requests = ct_event_requests_parse((const char *[]){name, NULL}, error);
    if (!requests)
        return false;
    CtEventRequest request = *(CtEventRequest *)requests->pdata[0];
    request.group = build->request->group;
    request.group_modifiers = *build->suffixes ?: build->request->group_modifiers;
    resolver->is_in_metric = true;
    bool ok = ct_resolve(resolver, &request, build->specs, error);
    resolver->is_in_metric = false;
    return ok;
}

static bool add_metric_inputs(CtResolver *resolver, const CtSpecBuilder *build, GError **error)
{
    if (resolver->is_in_metric || (build->terms && build->terms->len > 0) ||
        g_strv_length((char **)build->suffixes) > 1)
        return ct_fail(error, CT_ERROR_USAGE,
                       "it is a metric, which takes no terms. Name its events instead.");
    g_autoptr(CtCpu) cpu = ct_cpu_identify();
    g_autofree char *literals = ct_machine_literals(false);
    CtMetricScope scope = {.cpu = resolver->cpu ?: cpu->id, .literals = literals};
    g_autoptr(CtMetric) metric = ct_metric_from_name(build->request->text, &scope, error);
    if (!metric)
        return false;
    unsigned first = build->specs->len;
    for (unsigned i = 0; i < metric->missing->len; i++) {
        const char *name = metric->missing->pdata[i];
        if (*name != '#' && !is_listed(build->specs, name) && !add_metric_input(resolver, build, name, error))
            return false;
    }
    CtEventSpec *spec = first < build->specs->len ? build->specs->pdata[first] : NULL;
    if (spec && !spec->note)
        spec->note = g_strdup_printf("%s is a metric, so its events are measured. Show it with --metric %s.",
                                     build->request->text, build->request->text);
    return build->specs->len > 0 ||
           ct_fail(error, CT_ERROR_USAGE, "it is a metric that needs no event here.");
}

static bool is_suffix(const char *word)
{
    return !*word || ct_is_modifiers(word) || ct_is_term_word(word);
}

/* "ANY" and "S" are masks too, where the name before them is not complete. */
static bool may_be_mask(const char *word)
{
    return word && *word && !strchr(word, '=') && !(ct_is_modifiers(word) && g_ascii_islower(*word));
}

static void take_word(CtSpecBuilder *build, GString *name)
{
    g_string_append_printf(name, ":%s", *build->suffixes++);
}

static bool refuse_name(CtResolver *resolver, const CtSpecBuilder *build, const char *name, GError **error)
{
    CtCatalogue *catalogue = resolver->catalogue;
    char *const *words = build->request->words;
    bool may_be_tracepoint =
        words[1] && !is_suffix(words[1]) && g_regex_match_simple("^[a-z0-9_*?]+$", words[0], G_REGEX_RAW, 0);
    g_autoptr(GPtrArray) owners = may_be_tracepoint ? ct_catalogue_models_with(catalogue, words[0]) : NULL;
    if (may_be_tracepoint && owners->len == 0) {
        CtSpecBuilder whole = *build;
        whole.suffixes = words + 1;
        return ct_build_tracepoints(whole, error);
    }
    return ct_refuse_unknown(catalogue, ct_catalogue_model(catalogue, NULL, NULL), name, error);
}

static bool add_from_catalogue(CtResolver *resolver, CtSpecBuilder build, GString *name, GError **error)
{
    if (!open_catalogue(resolver, error))
        return false;
    CtVendorOutcome outcome;
    while ((outcome = ct_vendor_build(resolver->catalogue, &build, name->str, error)) == CT_VENDOR_UNKNOWN &&
           may_be_mask(*build.suffixes))
        take_word(&build, name);
    if (resolver->is_probing)
        return outcome == CT_VENDOR_BUILT;
    if (outcome == CT_VENDOR_METRIC)
        return add_metric_inputs(resolver, &build, error);
    return outcome == CT_VENDOR_UNKNOWN ? refuse_name(resolver, &build, name->str, error)
                                        : outcome == CT_VENDOR_BUILT;
}

/* `first` is the word that the build's suffixes follow. */
static bool add_named(CtResolver *resolver, CtSpecBuilder build, const char *first, GError **error)
{
    const CtGenericEvent *generic = ct_generic_find(first);
    /* perf's short names for its cache events, such as L1D, are vendors' events too when a mask follows. */
    if (generic && (generic->type != PERF_TYPE_HW_CACHE || strchr(first, '-') || !*build.suffixes ||
                    is_suffix(*build.suffixes)))
        return ct_build_by_number(&build, generic->type, generic->config, error);
    unsigned before = build.specs->len;
    for (unsigned i = 0; i < build.pmus->len; i++) {
        g_autofree char *alias = ct_pmu_find_alias(build.pmus->pdata[i], first);
        if (alias && !ct_build_on_pmu(&build, build.pmus->pdata[i], alias, NULL, error))
            return false;
    }
    if (build.specs->len > before)
        return true;
    g_autoptr(GString) name = g_string_new(first);
    while (*build.suffixes && !is_suffix(*build.suffixes))
        take_word(&build, name);
    return add_from_catalogue(resolver, build, name, error);
}

/* Whether a bare word between a PMU's slashes may be in the catalogue. The few events of a PMU such as msr
 * are all in sysfs, and are better suggestions for a typo. */
static bool is_catalogue_name(const CtPmu *pmu, const CtTerm *term)
{
    return ct_term_is_name(pmu, term) && (pmu->is_core || (pmu->is_uncore && strpbrk(term->key, "._")));
}

static bool add_by_terms(CtResolver *resolver, CtSpecBuilder build, GError **error)
{
    const CtTerm *name = NULL;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (unsigned i = 0; i < build.terms->len; i++) {
        if (!name && is_catalogue_name(build.pmus->pdata[0], build.terms->pdata[i]))
            name = build.terms->pdata[i];
        else
            g_ptr_array_add(others, build.terms->pdata[i]);
    }
    build.terms = others;
    if (name)
        return add_named(resolver, build, name->key, error);
    for (unsigned i = 0; i < build.pmus->len; i++)
        if (!ct_build_on_pmu(&build, build.pmus->pdata[i], NULL, NULL, error))
            return false;
    return true;
}

static bool add_with_prefix(CtResolver *resolver, CtSpecBuilder build, GError **error)
{
    char *const *words = build.request->words;
    build.suffixes = words + 3;
    if (g_str_equal(words[0], "perf"))
        return add_named(resolver, build, words[2], error);
    g_autofree char *pmu = open_catalogue(resolver, error)
                               ? ct_vendor_pmu_of_prefix(resolver->catalogue, words[0], error)
                               : NULL;
    if (!pmu)
        return false;
    g_autoptr(GPtrArray) pmus = pmus_called(resolver, pmu);
    build.pmus = pmus;
    return add_named(resolver, build, words[2], error);
}

static bool refuse_pmu(const CtResolver *resolver, const char *name, GError **error)
{
    if (g_str_has_prefix(name, "cpu") && !ct_pmus_have_core())
        return ct_refuse_no_pmu(error);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(resolver->pmus->len + 1, NULL, TRUE);
    for (unsigned i = 0; i < resolver->pmus->len; i++)
        g_ptr_array_add(names, ((CtPmu *)resolver->pmus->pdata[i])->name);
    g_autofree char *sentence = ct_suggest(name, (const char *const *)names->pdata);
    return ct_fail(error, CT_ERROR_USAGE,
                   "this machine has no PMU '%s'.%s%s Its PMUs are in /sys/bus/event_source/devices.", name,
                   sentence, g_str_has_prefix(name, "uncore") ? " Virtual machines hide the uncore." : "");
}

/* Whether "a/b/" can only be a PMU and its terms, and not an event and its settings. */
static bool needs_pmu(const CtEventRequest *request)
{
    for (unsigned i = 0; request->terms && i < request->terms->len; i++) {
        const CtTerm *term = request->terms->pdata[i];
        if (g_str_equal(term->key, "event") || g_str_equal(term->key, "config") ||
            ct_term_is_name(NULL, term))
            return !ct_generic_find(request->words[0]) && !strchr(request->words[0], '.');
    }
    return false;
}

static bool add_request(CtResolver *resolver, const CtEventRequest *request, GPtrArray *specs, GError **error)
{
    char *const *words = request->words;
    CtSpecBuilder build = {request, words + 1, request->terms, resolver->pmus, resolver->is_hybrid, specs};
    uint64_t type, config;
    if (words[1] && g_str_equal(words[0], "mem"))
        return ct_build_breakpoint(build, error);
    if (words[1] && !*words[1] && words[2])
        return add_with_prefix(resolver, build, error);
    if (words[1] && !is_suffix(words[1]) && ct_tracepoint_has_system(words[0]))
        return ct_build_tracepoints(build, error);
    if (ct_parse_raw_code(words[0], &config))
        return ct_build_by_number(&build, PERF_TYPE_RAW, config, error);
    if (words[1] && ct_parse_count(words[0], &type) && type <= G_MAXUINT32 &&
        ct_parse_count(words[1], &config)) {
        build.suffixes++;
        return ct_build_by_number(&build, type, config, error);
    }
    g_autoptr(GPtrArray) called = pmus_called(resolver, words[0]);
    if (request->terms && called->len > 0) {
        build.pmus = called;
        return add_by_terms(resolver, build, error);
    }
    return needs_pmu(request) ? refuse_pmu(resolver, words[0], error)
                              : add_named(resolver, build, words[0], error);
}

bool ct_resolve(CtResolver *resolver, const CtEventRequest *request, GPtrArray *specs, GError **error)
{
    if (add_request(resolver, request, specs, error))
        return true;
    g_prefix_error(error, "event '%s': ", request->text);
    return false;
}

bool ct_resolver_probe(CtResolver *resolver, const CtEventRequest *request, GPtrArray *specs)
{
    resolver->is_probing = true;
    bool found = add_request(resolver, request, specs, NULL);
    resolver->is_probing = false;
    return found;
}

bool ct_resolver_has_pmu(const CtResolver *resolver, const char *name)
{
    g_autoptr(GPtrArray) pmus = pmus_called(resolver, name);
    return pmus->len > 0;
}
