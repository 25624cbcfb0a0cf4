#include "events/resolve/settings.h"

#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "base/suggest.h"
#include "events/syntax/syntax.h"

static const char *const common_terms[] = {"name",   "period",  "sa",      "freq",
                                           "config", "config1", "config2", NULL};

/* perf's terms that have no meaning here. Ignoring one would measure something else than was asked for. */
static const char *const foreign_terms[] = {
    "call-graph",  "stack-size", "max-stack",       "time",      "inherit",
    "no-inherit",  "overwrite",  "no-overwrite",    "percore",   "nr",
    "branch_type", "aux-output", "aux-sample-size", "metric-id", NULL,
};

static void apply_privilege(CtEventSpec *spec, char letter)
{
    struct perf_event_attr *attr = &spec->attr;
    if (!spec->has_privilege)
        attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
    spec->has_privilege = true;
    attr->exclude_user &= letter != 'u';
    attr->exclude_kernel &= letter != 'k';
    attr->exclude_hv &= letter != 'h';
}

bool ct_spec_apply_modifiers(CtEventSpec *spec, const char *letters, GError **error)
{
    if (!ct_is_modifiers(letters))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "'%s' is not a modifier. The usual ones are u (user code), k (kernel) and p (precise); "
            "the others are h, I, G, H, P, S, D, W and e, and cmask=N, inv, edge and sa=N.",
            letters);
    struct perf_event_attr *attr = &spec->attr;
    for (const char *letter = letters; *letter; letter++) {
        if (strchr("ukh", *letter))
            apply_privilege(spec, *letter);
        if (*letter == 'p' && attr->precise_ip == CT_MOST_PRECISE)
            return ct_fail(error, CT_ERROR_USAGE,
                           "the most precise is ':ppp'; ':P' takes the best there is.");
        attr->precise_ip += *letter == 'p';
    }
    bool guest = strchr(letters, 'G') || attr->exclude_host;
    bool host = strchr(letters, 'H') || attr->exclude_guest;
    attr->exclude_host = guest && !host;
    attr->exclude_guest = host && !guest;
    attr->exclude_idle |= strchr(letters, 'I') != NULL;
    attr->pinned |= strchr(letters, 'D') != NULL;
    attr->exclusive |= strchr(letters, 'e') != NULL;
    spec->sought_precision = strchr(letters, 'P') ? CT_MOST_PRECISE : spec->sought_precision;
    spec->reads_group |= strchr(letters, 'S') != NULL;
    spec->is_weak |= strchr(letters, 'W') != NULL;
    return true;
}

static bool place(CtEventSpec *spec, const char *format, const CtTerm *term, GError **error)
{
    uint64_t config[CT_CONFIG_WORDS] = {spec->attr.config, spec->attr.config1, spec->attr.config2};
    if (!ct_format_place(format, term, config, error))
        return false;
    spec->attr.config = config[0];
    spec->attr.config1 = config[1];
    spec->attr.config2 = config[2];
    return true;
}

static bool has_term(const GPtrArray *terms, const char *key)
{
    for (unsigned i = 0; i < terms->len; i++)
        if (g_str_equal(((CtTerm *)terms->pdata[i])->key, key))
            return true;
    return false;
}

static bool apply_alias(CtEventSpec *spec, const CtPmu *pmu, const char *alias, const GPtrArray *given,
                        GError **error)
{
    g_autofree char *text = ct_pmu_read(pmu, "events", alias);
    g_autoptr(GPtrArray) terms = ct_terms_parse(text ?: "");
    for (unsigned i = 0; i < terms->len; i++) {
        const CtTerm *term = terms->pdata[i];
        if (g_strcmp0(term->value, "?") == 0) {
            if (has_term(given, term->key))
                continue;
            return ct_fail(error, CT_ERROR_USAGE, "it needs a value for '%s', as in '%s/%s,%s=1/'.",
                           term->key, pmu->name, alias, term->key);
        }
        g_autofree char *format = ct_pmu_find_format(pmu, term->key);
        if (!format)
            return ct_fail(error, CT_ERROR_UNAVAILABLE,
                           "the kernel defines it as '%s', but gives %s no field '%s'.", text, pmu->name,
                           term->key);
        if (!place(spec, format, term, error))
            return false;
    }
    g_autoptr(GKeyFile) pmus = ct_data_load(ct_data_pmus);
    if (ct_data_lists(pmus, "precise", "required", alias) && !spec->attr.precise_ip)
        spec->sought_precision = spec->sought_precision ?: CT_ZERO_SKID;
    g_autofree char *scale = ct_pmu_read_about(pmu, alias, "scale");
    char *unit = ct_pmu_read_about(pmu, alias, "unit");
    if (scale)
        spec->scale = g_ascii_strtod(scale, NULL);
    if (unit) {
        g_free(spec->unit);
        spec->unit = unit;
    }
    return true;
}

static bool refuse_term(const CtPmu *pmu, const CtTerm *term, GError **error)
{
    if (g_strv_contains(foreign_terms, term->key))
        return ct_fail(error, CT_ERROR_USAGE,
                       "clocktick does not take perf's term '%s'. Leave it out; -g records call stacks.",
                       term->key);
    g_auto(GStrv) fields = pmu ? ct_pmu_list(pmu, "format") : g_new0(char *, 1);
    g_auto(GStrv) aliases = pmu ? ct_pmu_list(pmu, "events") : g_new0(char *, 1);
    const char *const *known[] = {(const char *const *)fields, (const char *const *)aliases, common_terms};
    CtSuggestion suggestion = {.typed = term->key};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        for (const char *const *name = known[i]; *name; name++)
            ct_suggestion_offer(&suggestion, *name);
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    g_autofree char *list = g_strjoinv(", ", fields);
    const char *owner = pmu ? pmu->name : "it";
    const char *kind = pmu && !term->value ? "event or term" : "term";
    return ct_fail(error, CT_ERROR_USAGE,
                   "%s has no %s '%s'.%s Its terms are %s%sname, period, freq and config.", owner, kind,
                   term->key, sentence, list, *list ? ", " : "");
}

static bool apply_rate(const CtTerm *term, uint64_t *rate, uint64_t *other, GError **error)
{
    if (!ct_term_number(term, rate, error))
        return false;
    if (!term->value || *rate == 0 || *rate > G_MAXINT64)
        return ct_fail(error, CT_ERROR_USAGE, "'%s' needs a number from 1 to 2^63 - 1, as in %s=1000.",
                       term->key, term->key);
    if (*other)
        return ct_fail(error, CT_ERROR_USAGE, "it has both a period and a frequency. Give one of them.");
    return true;
}

static bool apply_term(CtEventSpec *spec, const CtPmu *pmu, const CtTerm *term, GError **error)
{
    if (g_str_equal(term->key, "name")) {
        if (!term->value || !*term->value)
            return ct_fail(error, CT_ERROR_USAGE, "'name' needs a value, as in name=misses.");
        g_free(spec->name);
        spec->name = g_strdup(term->value);
        return true;
    }
    if (g_str_equal(term->key, "period") || g_ascii_strcasecmp(term->key, "sa") == 0)
        return apply_rate(term, &spec->period, &spec->frequency, error);
    if (g_str_equal(term->key, "freq"))
        return apply_rate(term, &spec->frequency, &spec->period, error);
    /* libpfm4 writes u=1 for u. */
    if ((g_str_equal(term->key, "u") || g_str_equal(term->key, "k")) && term->value) {
        uint64_t wanted;
        if (!ct_term_number(term, &wanted, error))
            return false;
        char other_level = term->key[0] == 'u' ? 'k' : 'u';
        apply_privilege(spec, wanted ? term->key[0] : other_level);
        return true;
    }
    g_autofree char *format = ct_pmu_find_format(pmu, term->key);
    if (format)
        return place(spec, format, term, error);
    uint64_t code;
    if (!pmu || term->value || !ct_parse_raw_code(term->key, &code))
        return refuse_term(pmu, term, error);
    spec->attr.config = code;
    return true;
}

/* The PMU's event that a term names, as "tsc" or "event=tsc"; or NULL. */
static char *alias_named(const CtPmu *pmu, const CtTerm *term)
{
    if (!pmu || (term->value && !g_str_equal(term->key, "event")))
        return NULL;
    return ct_pmu_find_alias(pmu, term->value ?: term->key);
}

bool ct_term_is_name(const CtPmu *pmu, const CtTerm *term)
{
    g_autofree char *format = ct_pmu_find_format(pmu, term->key);
    g_autofree char *alias = alias_named(pmu, term);
    uint64_t code;
    if (term->value || format || alias || ct_parse_raw_code(term->key, &code))
        return false;
    return !ct_is_term_word(term->key) && !g_strv_contains(common_terms, term->key) &&
           !g_strv_contains(foreign_terms, term->key);
}

bool ct_spec_apply_terms(CtEventSpec *spec, const CtPmu *pmu, const GPtrArray *terms, GError **error)
{
    /* A named event goes in first, so that the other terms change it wherever they stand. */
    g_autofree char *alias = NULL;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (unsigned i = 0; i < terms->len; i++) {
        g_autofree char *named = alias_named(pmu, terms->pdata[i]);
        if (named && alias)
            return ct_fail(error, CT_ERROR_USAGE, "it names two events. Write '%s/%s/,%s/%s/'.", pmu->name,
                           alias, pmu->name, named);
        if (named)
            alias = g_steal_pointer(&named);
        else
            g_ptr_array_add(others, terms->pdata[i]);
    }
    if (alias && !apply_alias(spec, pmu, alias, others, error))
        return false;
    for (unsigned i = 0; i < others->len; i++)
        if (!apply_term(spec, pmu, others->pdata[i], error))
            return false;
    return true;
}
