#include "collect/precision.h"

#include "events/sysfs.h"

/* Edge, any-thread, invert and the counter mask, with which PEBS is undefined. */
static const uint64_t FILTER_BITS = 0xffa40000;

bool ct_precision_uses_counters(const CtEventSpec *spec)
{
    g_autofree char *most = ct_sysfs_read("bus/event_source/devices/%s/caps/max_precise", spec->pmu);
    return most && !g_str_equal(most, "0");
}

static bool is_generic(const CtEventSpec *spec, enum perf_hw_id id)
{
    return spec->attr.type == PERF_TYPE_HARDWARE && (uint32_t)spec->attr.config == id;
}

static bool has_pebs(const CtEventSpec *spec)
{
    bool is_able =
        (spec->has_precise_mode && !(spec->attr.config & FILTER_BITS)) ||
        is_generic(spec, PERF_COUNT_HW_CPU_CYCLES) || is_generic(spec, PERF_COUNT_HW_INSTRUCTIONS) ||
        is_generic(spec, PERF_COUNT_HW_BRANCH_INSTRUCTIONS) || is_generic(spec, PERF_COUNT_HW_BRANCH_MISSES);
    return is_able && ct_precision_uses_counters(spec);
}

static bool is_in_any(const GPtrArray *sets, const char *name)
{
    for (guint i = 0; i < sets->len; i++)
        if (g_ptr_array_find_with_equal_func(sets->pdata[i], name, g_str_equal, NULL))
            return true;
    return false;
}

/* The kernel hands such an event to the IBS unit, where it cannot be in a group with the core's events. */
static bool has_ibs(const CtSelection *selection, const CtEventSpec *spec)
{
    if (is_in_any(selection->sets, spec->name) || is_in_any(selection->wishes, spec->name))
        return false;
    g_autofree char *unit = ct_sysfs_read("bus/event_source/devices/ibs_op/type");
    return unit && !spec->group && (spec->has_precise_mode || is_generic(spec, PERF_COUNT_HW_CPU_CYCLES));
}

void ct_precision_ask_highest(CtSelection *selection)
{
    for (guint i = 0; i < selection->specs->len; i++) {
        CtEventSpec *spec = selection->specs->pdata[i];
        if (spec->is_core && !spec->attr.precise_ip && (has_pebs(spec) || has_ibs(selection, spec)))
            spec->wants_max_precise = true;
    }
}
