#include "events/models/capacity.h"

#include "base/data.h"

enum {
    COUNTER_BITS = 64,
    FIRST_FIXED = 32, /* as the kernel numbers them */
    USUAL_COUNTERS = 4,
};

static const struct {
    const char *vendor;
    uint64_t raw;
    uint64_t generic;
} fixed_counters[] = {
    {"intel", 0xc0, PERF_COUNT_HW_INSTRUCTIONS},
    {"intel", 0x3c, PERF_COUNT_HW_CPU_CYCLES},
    {"intel", 0x300, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"arm", 0x11, PERF_COUNT_HW_CPU_CYCLES},
};

uint64_t ct_counters_parse(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    uint64_t counters = 0;
    for (char **word = words; *word; word++) {
        guint64 number;
        if (g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, FIRST_FIXED - 1, &number, NULL))
            counters |= UINT64_C(1) << number;
    }
    return counters;
}

static uint64_t general_counters(const CtModel *model, const CtEventSpec *spec)
{
    g_autoptr(GKeyFile) pmus = ct_data_load(ct_data_pmus);
    g_autofree char *own = g_strconcat(model->name, " ", spec->pmu, NULL);
    const char *keys[] = {own, spec->pmu, spec->is_core ? model->name : "",
                          spec->is_core ? model->vendor : ""};
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(keys) && count == 0; i++)
        count = g_key_file_get_integer(pmus, "counters", keys[i], NULL);
    return (UINT64_C(1) << (count ?: USUAL_COUNTERS)) - 1;
}

static uint64_t usable_counters(const CtModel *model, const CtEventSpec *spec, uint64_t general)
{
    uint64_t usable = (spec->counters & general) ?: general;
    bool is_generic = spec->attr.type == PERF_TYPE_HARDWARE;
    for (size_t i = 0; spec->is_core && i < G_N_ELEMENTS(fixed_counters); i++) {
        if (!g_str_equal(model->vendor, fixed_counters[i].vendor) ||
            (is_generic ? (uint32_t)spec->attr.config != fixed_counters[i].generic
                        : spec->attr.config != fixed_counters[i].raw))
            continue;
        bool has_no_other = fixed_counters[i].generic == PERF_COUNT_HW_REF_CPU_CYCLES;
        usable = (has_no_other ? 0 : usable) | UINT64_C(1) << (FIRST_FIXED + i);
    }
    return usable;
}

/* Finds the event a counter, moving earlier events to others if need be. `holders` are indices plus one. */
static bool place(const uint64_t *usable, guint event, guint holders[COUNTER_BITS], uint64_t *tried)
{
    for (unsigned counter = 0; counter < COUNTER_BITS; counter++) {
        uint64_t bit = UINT64_C(1) << counter;
        if (!(usable[event] & bit & ~*tried))
            continue;
        *tried |= bit;
        if (!holders[counter] || place(usable, holders[counter] - 1, holders, tried)) {
            holders[counter] = event + 1;
            return true;
        }
    }
    return false;
}

bool ct_capacity_holds(const CtModel *model, const GPtrArray *specs)
{
    uint64_t general = general_counters(model, specs->pdata[0]);
    g_autofree uint64_t *usable = g_new(uint64_t, specs->len);
    guint holders[COUNTER_BITS] = {0};
    for (guint i = 0; i < specs->len; i++) {
        const CtEventSpec *spec = specs->pdata[i];
        usable[i] = usable_counters(model, spec, general);
        bool has_own = ct_spec_is_slots(spec) || ct_spec_is_slots_fraction(spec);
        if (!has_own && !place(usable, i, holders, &(uint64_t){0}))
            return false;
    }
    return true;
}
