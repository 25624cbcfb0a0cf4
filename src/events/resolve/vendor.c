#include "events/resolve/vendor.h"

#include <string.h>

#include "base/error.h"
#include "events/catalogue/libpfm.h"
#include "events/catalogue/unknown_names.h"
#include "events/generic.h"
#include "events/host/machine.h"
#include "events/host/sysfs.h"

/* Arm's core types have an id each; Intel's share one, and their table tells them apart. */
static const CtModel *model_of_pmu(CtCatalogue *catalogue, const CtSpecBuilder *build, const CtPmu *pmu)
{
    g_autofree char *id = build->is_hybrid && pmu->is_core && pmu->cpus
                              ? ct_sysfs_read("devices/system/cpu/cpu%d/regs/identification/midr_el1",
                                              g_array_index(pmu->cpus, int, 0))
                              : NULL;
    return id ? ct_catalogue_model_of_id(catalogue, id) : ct_catalogue_model(catalogue, NULL, NULL);
}

/* libpfm4 lets several masks be combined: "L2_RQSTS:CODE_RD_HIT:RFO_HIT". */
static GPtrArray *find_combined(CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    GPtrArray *entries = ct_entries_new();
    g_auto(GStrv) words = g_strsplit(name, ":", 3);
    if (g_strv_length(words) < 3)
        return entries;
    g_autoptr(GPtrArray) masks = ct_catalogue_masks(catalogue, model, words[0]);
    g_autofree char *prefix = masks->len ? ct_libpfm_prefix(model, words[0]) : NULL;
    g_autofree char *definition = prefix ? g_strconcat(prefix, "::", name, NULL) : NULL;
    g_autofree char *terms = definition ? ct_libpfm_encode(definition, NULL) : NULL;
    if (terms)
        ct_entries_add(
            entries, &(CtEntry){.name = name, .pmu = ((CtEntry *)masks->pdata[0])->pmu, .definition = terms});
    return entries;
}

static GPtrArray *find_entries(CtCatalogue *catalogue, const CtModel *model, const char *name)
{
    g_autoptr(GPtrArray) entries = ct_catalogue_find(catalogue, model, name);
    return entries->len > 0 ? g_steal_pointer(&entries) : find_combined(catalogue, model, name);
}

/* On a hybrid Intel CPU, a table that does not tell the core types apart is not its table. */
static bool serves(const CtPmu *pmu, const CtSpecBuilder *build, const CtEntry *entry)
{
    if (build->is_hybrid && g_str_has_prefix(pmu->name, "cpu_") && g_str_equal(entry->pmu, "cpu"))
        return false;
    /* A model of it that has only the large cores, or a guest on one, shows them as the plain PMU. */
    bool is_only_type =
        !build->is_hybrid && g_str_equal(pmu->name, "cpu") && g_str_equal(entry->pmu, "cpu_core");
    return !entry->is_metric && entry->source != CT_SOURCE_TRACEFS &&
           (is_only_type || ct_pmu_answers_to(pmu, entry->pmu));
}

static bool build_on_pmu(const CtSpecBuilder *build, const CtPmu *pmu, const GPtrArray *entries,
                         GError **error)
{
    for (unsigned i = 0; i < entries->len; i++) {
        if (!serves(pmu, build, entries->pdata[i]))
            continue;
        g_autofree char *terms = ct_entry_terms(entries->pdata[i], error);
        return terms && ct_build_on_pmu(build, pmu, terms, entries->pdata[i], error);
    }
    return true;
}

static void refuse_absent_pmu(const CtSpecBuilder *build, const CtEntry *entry, GError **error)
{
    bool have_core = ct_pmus_have_core();
    if (ct_entry_is_core(entry) && !have_core)
        ct_refuse_no_pmu(error);
    else if (ct_entry_is_core(entry) || build->terms != build->request->terms)
        ct_fail(error, CT_ERROR_UNAVAILABLE, "it is an event of the PMU %s, which %s.", entry->pmu,
                build->terms != build->request->terms ? "is not the one named" : "this kernel does not show");
    else
        ct_fail(
            error, CT_ERROR_UNAVAILABLE,
            "it is an uncore event, which cannot be sampled, only counted for a whole socket with "
            "\"clocktick stat -a -e '%s'\". That needs the PMU %s, and %s.",
            build->request->text, entry->pmu,
            have_core
                ? "the kernel does not show it. Virtual machines hide the uncore; otherwise try 'modprobe "
                  "intel_uncore' or 'modprobe amd_uncore'"
                : ct_no_pmu_clause());
}

static void note_core_types(const CtSpecBuilder *build, unsigned first)
{
    unsigned cores = 0;
    for (unsigned i = 0; i < build->pmus->len; i++)
        cores += ((const CtPmu *)build->pmus->pdata[i])->is_core;
    CtEventSpec *spec = build->specs->pdata[first];
    if (spec->is_core && build->specs->len - first < cores)
        spec->note =
            g_strdup_printf("%s does not exist on every core type, so it misses whatever runs outside the "
                            "%s cores. Pin the program to those with taskset.",
                            spec->name, spec->pmu);
}

CtVendorOutcome ct_vendor_build(CtCatalogue *catalogue, const CtSpecBuilder *build, const char *name,
                                GError **error)
{
    const CtModel *model = ct_catalogue_model(catalogue, NULL, NULL);
    g_autoptr(GPtrArray) entries = find_entries(catalogue, model, name);
    const CtEntry *first = entries->len > 0 ? entries->pdata[0] : NULL;
    const CtGenericEvent *generic =
        first && first->source == CT_SOURCE_GENERIC ? ct_generic_find(first->name) : NULL;
    if (generic)
        return ct_build_by_number(build, generic->type, generic->config, error) ? CT_VENDOR_BUILT
                                                                                : CT_VENDOR_FAILED;
    unsigned before = build->specs->len;
    for (unsigned i = 0; i < build->pmus->len; i++) {
        const CtPmu *pmu = build->pmus->pdata[i];
        const CtModel *own = model_of_pmu(catalogue, build, pmu);
        g_autoptr(GPtrArray) its =
            own == model ? g_ptr_array_ref(entries) : find_entries(catalogue, own, name);
        if (!build_on_pmu(build, pmu, its, error))
            return CT_VENDOR_FAILED;
    }
    if (build->specs->len > before) {
        note_core_types(build, before);
        return CT_VENDOR_BUILT;
    }
    if (!first || first->source == CT_SOURCE_TRACEFS)
        return CT_VENDOR_UNKNOWN;
    if (first->is_metric)
        return CT_VENDOR_METRIC;
    refuse_absent_pmu(build, first, error);
    return CT_VENDOR_FAILED;
}

char *ct_vendor_pmu_of_prefix(CtCatalogue *catalogue, const char *prefix, GError **error)
{
    const CtModel *model = ct_catalogue_model(catalogue, NULL, NULL);
    if (ct_libpfm_is_pmu_of(model, prefix))
        return ct_libpfm_kernel_pmu(model, prefix);
    const GPtrArray *models = ct_catalogue_models(catalogue);
    g_autoptr(GPtrArray) owners = g_ptr_array_new();
    for (unsigned i = 0; i < models->len; i++)
        if (ct_libpfm_is_pmu_of(models->pdata[i], prefix))
            g_ptr_array_add(owners, models->pdata[i]);
    g_autofree char *list = ct_list_models(owners, owners->len);
    ct_fail(error, CT_ERROR_USAGE,
            "'%s::' asks for another CPU's event%s%s, and this is %s. Leave the prefix out.", prefix,
            *list ? ", that of " : "", list, model->title);
    return NULL;
}
