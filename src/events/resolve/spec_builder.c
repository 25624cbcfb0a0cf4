#include "events/resolve/spec_builder.h"

#include <linux/hw_breakpoint.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "events/generic.h"
#include "events/host/machine.h"
#include "events/host/tracepoint.h"
#include "events/models/capacity.h"
#include "events/resolve/settings.h"

static CtEventSpec *add_spec(const CtSpecBuilder *build, const char *pmu, uint32_t type, uint64_t config)
{
    CtEventSpec *spec = g_new(CtEventSpec, 1);
    *spec = (CtEventSpec){
        .name = g_strdup(build->request->text),
        .pmu = g_strdup(pmu),
        .attr = {.size = sizeof spec->attr, .type = type, .config = config},
        .group = build->request->group,
        .scale = 1,
        .can_sample = true,
    };
    g_ptr_array_add(build->specs, spec);
    return spec;
}

static CtEventSpec *add_pmu_spec(const CtSpecBuilder *build, const CtPmu *pmu)
{
    CtEventSpec *spec = add_spec(build, pmu->name, pmu->type, 0);
    spec->can_sample = ct_pmu_can_sample(pmu);
    spec->is_core = pmu->is_core;
    spec->is_uncore = pmu->is_uncore;
    if (pmu->cpus && (pmu->is_uncore || build->is_hybrid))
        spec->cpus = g_array_ref(pmu->cpus);
    return spec;
}

/* `definition`, which may be NULL, and then the user's terms, wherever they were written. */
static GPtrArray *gather_terms(const CtSpecBuilder *build, const char *definition)
{
    GPtrArray *terms = ct_terms_parse(definition ?: "");
    for (unsigned i = 0; build->terms && i < build->terms->len; i++) {
        const CtTerm *term = build->terms->pdata[i];
        ct_terms_add(terms, term->key, term->value);
    }
    for (char *const *word = build->suffixes; *word; word++) {
        g_auto(GStrv) halves = g_strsplit(*word, "=", 2);
        if (ct_is_term_word(*word))
            ct_terms_add(terms, halves[0], halves[1]);
    }
    return terms;
}

static bool configure(const CtSpecBuilder *build, CtEventSpec *spec, const CtPmu *pmu, const char *definition,
                      GError **error)
{
    for (char *const *word = build->suffixes; *word; word++)
        if (!ct_is_term_word(*word) && !ct_spec_apply_modifiers(spec, *word, error))
            return false;
    g_autoptr(GPtrArray) terms = gather_terms(build, definition);
    const char *shared = build->request->group_modifiers;
    return ct_spec_apply_terms(spec, pmu, terms, error) &&
           (!shared || ct_spec_apply_modifiers(spec, shared, error));
}

bool ct_build_on_pmu(const CtSpecBuilder *build, const CtPmu *pmu, const char *definition,
                     const CtEntry *entry, GError **error)
{
    CtEventSpec *spec = add_pmu_spec(build, pmu);
    if (entry && *entry->scale_unit) {
        const char *unit;
        spec->scale = ct_entry_scale(entry, &unit);
        spec->unit = g_strdup(unit);
    }
    if (!configure(build, spec, pmu, definition, error))
        return false;
    spec->counters = entry ? ct_counters_parse(entry->counters) : 0;
    spec->has_precise_mode = entry && entry->precision != CT_PRECISION_NONE;
    if (entry && entry->precision == CT_PRECISION_REQUIRED && !spec->attr.precise_ip)
        spec->sought_precision = spec->sought_precision ?: CT_ZERO_SKID;
    return true;
}

/* A generic event has no fields to change, so "cycles:cmask=2" needs the driver's own definition of it. NULL
 * if the request sets no field, or if there is none. */
static char *alias_for_fields(const CtSpecBuilder *build, const CtPmu *pmu, uint64_t config)
{
    g_autoptr(GPtrArray) terms = gather_terms(build, NULL);
    bool sets_field = false;
    for (unsigned i = 0; i < terms->len; i++) {
        const char *key = ((const CtTerm *)terms->pdata[i])->key;
        g_autofree char *format = ct_pmu_find_format(pmu, key);
        sets_field |= format && !ct_format_of_whole_word(key);
    }
    g_auto(GStrv) aliases = sets_field ? ct_pmu_list(pmu, "events") : NULL;
    for (char **alias = aliases; alias && *alias; alias++) {
        const CtGenericEvent *generic = ct_generic_find(*alias);
        if (generic && generic->type == PERF_TYPE_HARDWARE && generic->config == config)
            return g_strdup(*alias);
    }
    return NULL;
}

static bool add_on_core(const CtSpecBuilder *build, const CtPmu *pmu, uint32_t type, uint64_t config,
                        GError **error)
{
    g_autofree char *alias = type == PERF_TYPE_HARDWARE ? alias_for_fields(build, pmu, config) : NULL;
    if (alias)
        return ct_build_on_pmu(build, pmu, alias, NULL, error);
    CtEventSpec *spec = add_pmu_spec(build, pmu);
    spec->attr.config = config;
    if (type != PERF_TYPE_RAW || !build->is_hybrid)
        spec->attr.type = type;
    if (type != PERF_TYPE_RAW && build->is_hybrid)
        spec->attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    return configure(build, spec, type == PERF_TYPE_RAW ? pmu : NULL, NULL, error);
}

static bool add_core_event(const CtSpecBuilder *build, uint32_t type, uint64_t config, GError **error)
{
    unsigned before = build->specs->len;
    for (unsigned i = 0; i < build->pmus->len; i++) {
        const CtPmu *pmu = build->pmus->pdata[i];
        if (pmu->is_core && !add_on_core(build, pmu, type, config, error))
            return false;
    }
    if (build->specs->len > before)
        return true;
    g_autoptr(GPtrArray) terms = gather_terms(build, NULL);
    for (unsigned i = 0; i < terms->len; i++) {
        g_autofree char *field = ct_field_name(((const CtTerm *)terms->pdata[i])->key);
        if (g_str_equal(field, "cmask") || ct_is_term_word(field))
            return ct_refuse_no_pmu(error);
    }
    CtEventSpec *spec = add_spec(build, "cpu", type, config);
    spec->is_core = true;
    return configure(build, spec, NULL, NULL, error);
}

bool ct_refuse_no_pmu(GError **error)
{
    return ct_fail(error, CT_ERROR_UNAVAILABLE,
                   "%s. Sample time instead with -e cpu-clock; 'clocktick doctor' says how to get counters.",
                   ct_no_pmu_clause());
}

bool ct_build_by_number(const CtSpecBuilder *build, uint32_t type, uint64_t config, GError **error)
{
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return add_core_event(build, type, config, error);
    if (type == PERF_TYPE_SOFTWARE)
        return configure(build, add_spec(build, "software", type, config), NULL, NULL, error);
    for (unsigned i = 0; i < build->pmus->len; i++) {
        const CtPmu *pmu = build->pmus->pdata[i];
        if (pmu->type == type) {
            CtEventSpec *spec = add_pmu_spec(build, pmu);
            spec->attr.config = config;
            return configure(build, spec, pmu, NULL, error);
        }
    }
    return ct_fail(error, CT_ERROR_USAGE, "no PMU in /sys/bus/event_source/devices has the type %u.", type);
}

/* ADDRESS[/LENGTH]. Without a length, `length` is left alone. */
static bool parse_breakpoint_place(const char *text, uint64_t *address, uint64_t *length)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    if (!parts[0] || !ct_parse_count(parts[0], address))
        return false;
    if (!parts[1])
        return true;
    return ct_parse_count(parts[1], length) && *length >= 1 && *length <= HW_BREAKPOINT_LEN_8;
}

bool ct_build_breakpoint(CtSpecBuilder build, GError **error)
{
    uint64_t address, length = 0;
    if (!parse_breakpoint_place(*build.suffixes++, &address, &length))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a length of 1, 2, 4 or 8 and an access "
            "of r, w, rw or x, as in 'mem:0x404028/8:w'.");
    const char *access = *build.suffixes;
    unsigned type = HW_BREAKPOINT_RW;
    if (access && *access && access[strspn(access, "rwx")] == '\0') {
        type = strchr(access, 'r') ? HW_BREAKPOINT_R : 0;
        type |= strchr(access, 'w') ? HW_BREAKPOINT_W : 0;
        type |= strchr(access, 'x') ? HW_BREAKPOINT_X : 0;
        build.suffixes++;
    }
    if (type > HW_BREAKPOINT_X)
        return ct_fail(error, CT_ERROR_USAGE,
                       "a breakpoint watches execution (x) or data (r, w, rw), not both.");
    CtEventSpec *spec = add_spec(&build, "breakpoint", PERF_TYPE_BREAKPOINT, 0);
    spec->attr.bp_type = type;
    spec->attr.bp_addr = address;
    spec->attr.bp_len = length ?: HW_BREAKPOINT_LEN_4;
#ifdef __x86_64__
    if (type == HW_BREAKPOINT_X && !length)
        spec->attr.bp_len = sizeof(long);
#endif
    return configure(&build, spec, NULL, NULL, error);
}

bool ct_build_tracepoints(CtSpecBuilder build, GError **error)
{
    char *const *words = build.request->words;
    g_auto(GStrv) names = ct_tracepoints_match(words[0], *build.suffixes++, error);
    if (!names)
        return false;
    const char *after_name = build.request->text + strlen(words[0]) + 1 + strlen(words[1]);
    for (char **name = names; *name; name++) {
        uint64_t id;
        if (!ct_tracepoint_id(*name, &id, error))
            return false;
        CtEventSpec *spec = add_spec(&build, "tracepoint", PERF_TYPE_TRACEPOINT, id);
        g_free(spec->name);
        spec->name = g_strconcat(*name, after_name, NULL);
        if (!configure(&build, spec, NULL, NULL, error))
            return false;
    }
    return true;
}
