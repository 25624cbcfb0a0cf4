#include "events/host/pmu.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "events/host/sysfs.h"
#include "events/models/pmu_formats.h"
#include "events/syntax/terms.h"

#define DEVICES "bus/event_source/devices"

static void pmu_free(void *data)
{
    CtPmu *pmu = data;
    g_free(pmu->name);
    g_strfreev(pmu->aliases);
    g_clear_pointer(&pmu->cpus, g_array_unref);
    g_free(pmu);
}

bool ct_pmu_can_sample(const CtPmu *pmu)
{
    return pmu->is_core || ct_is_sampling_pmu(pmu->name);
}

static CtPmu *pmu_read(const char *name)
{
    g_autofree char *type = ct_sysfs_read(DEVICES "/%s/type", name);
    guint64 number;
    if (!type || !g_ascii_string_to_unsigned(type, 10, 0, G_MAXUINT32, &number, NULL))
        return NULL;
    g_autofree char *cpus = ct_sysfs_read(DEVICES "/%s/cpus", name);
    g_autofree char *cpumask = ct_sysfs_read(DEVICES "/%s/cpumask", name);
    CtPmu *pmu = g_new0(CtPmu, 1);
    pmu->name = g_strdup(name);
    pmu->type = number;
    pmu->aliases = ct_pmu_list(pmu, "events");
    pmu->is_core = cpus || g_str_equal(name, "cpu");
    pmu->is_uncore = cpumask && !ct_pmu_can_sample(pmu);
    if (cpus || pmu->is_uncore)
        pmu->cpus = ct_parse_ranges(cpus ?: cpumask);
    /* A core type whose CPUs are all offline has nothing to open an event on. */
    if (cpus && !pmu->cpus)
        g_clear_pointer(&pmu, pmu_free);
    return pmu;
}

GPtrArray *ct_pmus_new(void)
{
    return g_ptr_array_new_with_free_func(pmu_free);
}

GPtrArray *ct_pmus_scan(void)
{
    GPtrArray *pmus = ct_pmus_new();
    g_auto(GStrv) names = ct_sysfs_list(DEVICES);
    for (char **name = names; *name; name++) {
        CtPmu *pmu = pmu_read(*name);
        if (pmu)
            g_ptr_array_add(pmus, pmu);
    }
    return pmus;
}

bool ct_pmus_have_core(void)
{
    g_autoptr(GPtrArray) pmus = ct_pmus_scan();
    for (unsigned i = 0; i < pmus->len; i++)
        if (((CtPmu *)pmus->pdata[i])->is_core)
            return true;
    return false;
}

static bool is_box_of(const char *box, const char *family)
{
    size_t length = strlen(family);
    if (g_ascii_strncasecmp(box, family, length) != 0)
        return false;
    const char *number = box + length + (box[length] == '_');
    return box[length] == '\0' || (g_ascii_isdigit(*number) && !g_ascii_isdigit(number[-1]) &&
                                   number[strspn(number, "0123456789abcdef_")] == '\0');
}

bool ct_pmu_answers_to(const CtPmu *pmu, const char *name)
{
    if (pmu->is_core && g_str_equal(name, "cpu"))
        return true;
    const char *short_name = pmu->name + (g_str_has_prefix(pmu->name, "uncore_") ? strlen("uncore_") : 0);
    if (strpbrk(name, "*?"))
        return ct_text_matches(name, pmu->name) || ct_text_matches(name, short_name);
    return *name && (is_box_of(pmu->name, name) || is_box_of(short_name, name));
}

char *ct_pmu_read(const CtPmu *pmu, const char *folder, const char *file)
{
    if (pmu->model)
        return g_str_equal(folder, "format")
                   ? ct_pmu_formats_format(pmu->model, pmu->name, pmu->is_core, file)
                   : NULL;
    return ct_sysfs_read(DEVICES "/%s/%s/%s", pmu->name, folder, file);
}

GStrv ct_pmu_list(const CtPmu *pmu, const char *folder)
{
    static const char *const companions[] = {".scale", ".unit", ".per-pkg", ".snapshot", NULL};
    g_auto(GStrv) files = pmu->model ? g_new0(char *, 1) : ct_sysfs_list(DEVICES "/%s/%s", pmu->name, folder);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (char **file = files; *file; file++)
        if (!g_strv_contains(companions, strrchr(*file, '.') ?: ""))
            g_strv_builder_add(names, *file);
    return g_strv_builder_end(names);
}

char *ct_pmu_find_alias(const CtPmu *pmu, const char *name)
{
    for (char **alias = pmu->aliases; alias && *alias; alias++)
        if (g_ascii_strcasecmp(*alias, name) == 0)
            return g_strdup(*alias);
    return NULL;
}

char *ct_pmu_find_format(const CtPmu *pmu, const char *key)
{
    g_autofree char *name = ct_field_name(key);
    if (ct_format_of_whole_word(name) || !pmu)
        return g_strdup(ct_format_of_whole_word(name));
    char *format = ct_pmu_read(pmu, "format", key) ?: ct_pmu_read(pmu, "format", name);
    /* Intel's server uncores call their counter mask a threshold. */
    return !format && g_str_equal(name, "cmask") ? ct_pmu_read(pmu, "format", "thresh") : format;
}

char *ct_pmu_read_about(const CtPmu *pmu, const char *alias, const char *aspect)
{
    return ct_sysfs_read(DEVICES "/%s/events/%s.%s", pmu->name, alias, aspect);
}
