#include "collect/perf/precision.h"

#include "collect/perf/group_trial.h"
#include "events/host/sysfs.h"
#include "events/spec.h"

/* Edge, any-thread, invert and the counter mask, with which PEBS is undefined. */
static const uint64_t FILTER_BITS = 0xffa40000;

static bool is_generic(const CtEventSpec *spec, enum perf_hw_id id)
{
    return spec->attr.type == PERF_TYPE_HARDWARE && (uint32_t)spec->attr.config == id;
}

static bool is_denominator(const CtEventSpec *spec)
{
    return is_generic(spec, PERF_COUNT_HW_CPU_CYCLES) || is_generic(spec, PERF_COUNT_HW_INSTRUCTIONS);
}

static bool has_pebs(const CtEventSpec *spec)
{
    bool is_able = (spec->has_precise_mode && !(spec->attr.config & FILTER_BITS)) || is_denominator(spec) ||
                   is_generic(spec, PERF_COUNT_HW_BRANCH_INSTRUCTIONS) ||
                   is_generic(spec, PERF_COUNT_HW_BRANCH_MISSES);
    g_autofree char *most =
        is_able ? ct_sysfs_read("bus/event_source/devices/%s/caps/max_precise", spec->pmu) : NULL;
    return most && !g_str_equal(most, "0");
}

/* The pass's events on the PMU of `spec`, or only those of its group. */
static GPtrArray *neighbours(const GPtrArray *pass, const CtEventSpec *spec, bool in_group)
{
    GPtrArray *specs = g_ptr_array_new();
    for (guint i = 0; i < pass->len; i++) {
        const CtEventSpec *other = pass->pdata[i];
        bool is_beside = !in_group || other == spec || (spec->group && other->group == spec->group);
        if (is_beside && g_str_equal(other->pmu, spec->pmu))
            g_ptr_array_add(specs, pass->pdata[i]);
    }
    return specs;
}

/* PEBS takes an event off its fixed counter, and on some CPUs only one counter has it. */
static void seek(const GPtrArray *pass, CtEventSpec *spec)
{
    g_autoptr(GPtrArray) all = neighbours(pass, spec, false);
    g_autoptr(GPtrArray) group = neighbours(pass, spec, true);
    const GPtrArray *together = ct_fit_try(all, true) == CT_FIT_RUNS ? all : group;
    spec->sought_precision = CT_ZERO_SKID;
    if (ct_fit_try(together, true) == CT_FIT_NEVER_RUNS)
        spec->sought_precision = 0;
}

void ct_precision_seek(const GPtrArray *pass)
{
    /* Misses and branches gain most from it, so they choose first. */
    for (int denominators = 0; denominators <= 1; denominators++) {
        for (guint i = 0; i < pass->len; i++) {
            CtEventSpec *spec = pass->pdata[i];
            if (spec->is_core && !spec->attr.precise_ip && !spec->sought_precision &&
                is_denominator(spec) == denominators && has_pebs(spec))
                seek(pass, spec);
        }
    }
}
