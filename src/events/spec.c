#include "events/spec.h"

/* Linux's codes for the fractions of the slots, which no real event has. */
enum {
    FIRST_FRACTION_CONFIG = 0x8000,
    FRACTION_NUMBER_BITS = 0x700,
};

static bool is_intel_raw(const CtEventSpec *spec)
{
    return spec->is_core && spec->attr.type == PERF_TYPE_RAW &&
           (g_str_equal(spec->pmu, "cpu") || g_str_equal(spec->pmu, "cpu_core"));
}

bool ct_spec_is_slots(const CtEventSpec *spec)
{
    return is_intel_raw(spec) && spec->attr.config == CT_SLOTS_CONFIG;
}

bool ct_spec_is_slots_fraction(const CtEventSpec *spec)
{
    return is_intel_raw(spec) &&
           (spec->attr.config & ~(uint64_t)FRACTION_NUMBER_BITS) == FIRST_FRACTION_CONFIG;
}

CtSkid ct_core_event_skid(const struct perf_event_attr *attr)
{
    if (attr->precise_ip >= 2)
        return CT_SKID_NONE;
    return attr->precise_ip == 1 ? CT_SKID_NEXT : CT_SKID_WINDOW;
}

bool ct_event_is_timer(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

char *ct_event_spec_why_not_sampled(const CtEventSpec *spec)
{
    const char *kind = spec->is_uncore
                           ? "is an uncore event. Its counter serves a whole socket and does not know which "
                             "thread or instruction caused a count"
                           : "is like an uncore event. Its counter runs freely and raises no interrupt";
    return g_strdup_printf("'%s' %s, so it can be counted but not sampled. Count it with: "
                           "clocktick stat %s-e '%s' -- COMMAND",
                           spec->name, kind, spec->is_uncore ? "-a " : "", spec->name);
}
