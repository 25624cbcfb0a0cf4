#include "events/catalogue/builtin.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/data.h"
#include "events/host/pmu.h"
#include "events/host/tracepoint.h"

enum {
    FIELD_CODE,
    FIELD_COUNTERS,
    FIELD_PRECISE,
    FIELD_DESCRIPTION,
    FIELD_COUNT,
};

static bool is_in(const char *name, const char *family)
{
    g_autofree char *key = ct_name_key(name);
    return ct_key_is_in(key, family);
}

void ct_builtin_add_generic(const CtGenericEvent *event, GPtrArray *entries)
{
    bool is_software = event->type == PERF_TYPE_SOFTWARE;
    bool is_fault = is_software && g_str_has_suffix(event->name, "-faults");
    g_autofree char *terms = g_strdup_printf("config=0x%" PRIx64, event->config);
    CtEntry entry = {
        .name = event->name,
        .pmu = is_software ? "software" : "cpu",
        .definition = terms,
        .description = event->description,
        .scale_unit = is_software && g_str_has_suffix(event->name, "-clock") ? "1ns" : NULL,
        .source = CT_SOURCE_GENERIC,
        .precision = is_fault ? CT_PRECISION_ALWAYS : CT_PRECISION_NONE,
    };
    ct_entries_add(entries, &entry);
}

void ct_builtin_collect_generic(const char *family, GPtrArray *entries)
{
    for (const CtGenericEvent *event = ct_generic_events(); event->name; event++)
        if (is_in(event->name, family))
            ct_builtin_add_generic(event, entries);
}

void ct_builtin_collect_metrics(GKeyFile *metrics, const char *family, GPtrArray *entries)
{
    g_auto(GStrv) names = g_key_file_get_groups(metrics, NULL);
    for (char **name = names; *name; name++) {
        if (!is_in(*name, family))
            continue;
        g_autofree char *formula = ct_data_value(metrics, *name, "formula");
        g_autofree char *description = ct_data_value(metrics, *name, "description");
        CtEntry entry = {.name = *name,
                         .pmu = "cpu",
                         .definition = formula,
                         .description = description,
                         .source = CT_SOURCE_OWN,
                         .is_metric = true};
        ct_entries_add(entries, &entry);
    }
}

static void collect_group(const char *group, const char *pmu, const char *family, GPtrArray *entries)
{
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_events);
    g_auto(GStrv) names = g_key_file_get_keys(file, group, NULL, NULL);
    for (char **name = names; *name; name++) {
        if (!is_in(*name, family))
            continue;
        g_autofree char *line = ct_data_value(file, group, *name);
        g_auto(GStrv) fields = g_strsplit(line, ";", FIELD_COUNT);
        g_autofree char *terms = g_strconcat("config=", fields[FIELD_CODE], NULL);
        CtEntry entry = {
            .name = *name,
            .pmu = pmu,
            .definition = terms,
            .description = fields[FIELD_DESCRIPTION],
            .counters = fields[FIELD_COUNTERS],
            .source = CT_SOURCE_OWN,
            .precision = *fields[FIELD_PRECISE] ? CT_PRECISION_ALWAYS : CT_PRECISION_NONE,
        };
        ct_entries_add(entries, &entry);
    }
}

void ct_builtin_collect_events(const char *groups, const char *family, GPtrArray *entries)
{
    g_auto(GStrv) words = g_strsplit(groups, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "/", 2);
        collect_group(parts[1] ?: parts[0], parts[1] ? parts[0] : "cpu", family, entries);
    }
}

/* "uncore_imc" for "uncore_imc_3", and "cpu" for Arm's "armv8_pmuv3_0". The caller frees it. */
static char *family_of(const CtPmu *pmu)
{
    if (pmu->is_core)
        return g_strdup(g_str_has_prefix(pmu->name, "cpu_") ? pmu->name : "cpu");
    const char *last = strrchr(pmu->name, '_');
    return last && g_ascii_isdigit(last[1]) ? g_strndup(pmu->name, last - pmu->name) : g_strdup(pmu->name);
}

static void add_alias(const CtPmu *pmu, const char *pmu_family, const char *alias, GPtrArray *entries)
{
    g_autofree char *name = pmu->is_core ? g_strdup(alias) : g_strdup_printf("%s/%s/", pmu_family, alias);
    g_autofree char *key = ct_name_key(alias);
    g_autofree char *terms = ct_pmu_read(pmu, "events", alias);
    g_autofree char *scale = ct_pmu_read_about(pmu, alias, "scale");
    g_autofree char *unit = ct_pmu_read_about(pmu, alias, "unit");
    g_autofree char *scale_unit = scale || unit ? g_strjoin(" ", scale ?: "1", unit, NULL) : NULL;
    g_autofree char *description = g_strdup_printf("An event that the kernel's %s driver names.", pmu_family);
    CtEntry entry = {.name = name,
                     .key = key,
                     .pmu = pmu_family,
                     .definition = terms,
                     .description = description,
                     .scale_unit = scale_unit,
                     .source = CT_SOURCE_SYSFS};
    ct_entries_add(entries, &entry);
}

/* Every look-up of a name comes here, so of the kernel's thousands only those that could match are listed. */
static void collect_tracepoints(const char *system, const char *family, GPtrArray *entries)
{
    g_autofree char *key = ct_name_key(system);
    if (!ct_key_is_in(key, family) && !g_str_has_prefix(family, key))
        return;
    g_auto(GStrv) tracepoints = ct_tracepoints_match(system, "*", NULL);
    for (char **name = tracepoints; name && *name; name++) {
        CtEntry entry = {.name = *name,
                         .pmu = "tracepoint",
                         .description = "A tracepoint in the kernel.",
                         .source = CT_SOURCE_TRACEFS,
                         .precision = CT_PRECISION_ALWAYS};
        if (is_in(*name, family))
            ct_entries_add(entries, &entry);
    }
}

void ct_builtin_collect_local(const GPtrArray *pmus, const char *family, GPtrArray *entries)
{
    g_autofree char *previous = NULL;
    for (unsigned i = 0; i < pmus->len; i++) {
        const CtPmu *pmu = pmus->pdata[i];
        g_autofree char *pmu_family = family_of(pmu);
        if (g_strcmp0(pmu_family, previous) == 0)
            continue;
        for (char **alias = pmu->aliases; *alias; alias++)
            if (is_in(*alias, family) && !(pmu->is_core && ct_generic_find(*alias)))
                add_alias(pmu, pmu_family, *alias, entries);
        g_free(previous);
        previous = g_steal_pointer(&pmu_family);
    }
    g_auto(GStrv) systems = ct_tracepoint_systems();
    for (char **system = systems; *system; system++)
        collect_tracepoints(*system, family, entries);
}
