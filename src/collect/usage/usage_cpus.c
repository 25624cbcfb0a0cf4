#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "collect/os/cpus.h"
#include "collect/usage/usage.h"

enum {
    KIB = 1024,
};

/* The number after `label`, or -1. */
static int64_t find_number(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) : -1;
}

static int64_t busy_ticks(char *stat, const CtTarget *target, bool kernel_only)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        WAITING,
        INTERRUPTS,
        SOFT_INTERRUPTS,
        COLUMNS
    };
    int64_t busy = -1;
    for (char *at = stat; (at = strstr(at, "\ncpu"));) {
        int cpu = g_ascii_strtoll(at + strlen("\ncpu"), &at, 10);
        int64_t ticks[COLUMNS];
        for (int i = 0; i < COLUMNS; i++)
            ticks[i] = g_ascii_strtoll(at, &at, 10);
        if (ct_target_includes_cpu(target, cpu))
            busy = MAX(busy, 0) + (kernel_only ? 0 : ticks[USER] + ticks[NICE]) + ticks[SYSTEM] +
                   ticks[INTERRUPTS] + ticks[SOFT_INTERRUPTS];
    }
    return busy;
}

static bool is_whole_machine(const CtTarget *target)
{
    g_autoptr(GArray) online = target->ids ? ct_cpus_online() : NULL;
    for (guint i = 0; online && i < online->len; i++)
        if (!ct_target_includes_cpu(target, g_array_index(online, int, i)))
            return false;
    return true;
}

static void set(CtUsage *usage, CtUsageKind kind, int64_t number, int64_t unit)
{
    usage->is_missing[kind] = number < 0;
    usage->values[kind] = MAX(number, 0) * unit;
}

CtUsage ct_usage_of_cpus(const CtTarget *target)
{
    CtUsage usage = {0};
    for (int kind = 0; kind < CT_USAGE_COUNT; kind++)
        usage.is_missing[kind] = true;
    g_autofree char *stat = ct_proc_read("stat") ?: g_strdup("");
    int64_t tick = (int64_t)CT_NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    set(&usage, CT_USAGE_CPU_TIME, busy_ticks(stat, target, false), tick);
    set(&usage, CT_USAGE_KERNEL_TIME, busy_ticks(stat, target, true), tick);
    usage.watched_time = usage.values[CT_USAGE_CPU_TIME];
    if (!is_whole_machine(target))
        return usage;
    g_autofree char *events = ct_proc_read("vmstat") ?: g_strdup("");
    g_autofree char *memory = ct_proc_read("meminfo") ?: g_strdup("");
    int64_t available = find_number(memory, "\nMemAvailable:");
    set(&usage, CT_USAGE_RESIDENT, available < 0 ? -1 : find_number(memory, "MemTotal:") - available, KIB);
    set(&usage, CT_USAGE_FAULTS, find_number(events, "\npgfault "), 1);
    set(&usage, CT_USAGE_SWITCHES, find_number(stat, "\nctxt "), 1);
    set(&usage, CT_USAGE_READ, find_number(events, "\npgpgin "), KIB);
    set(&usage, CT_USAGE_WRITTEN, find_number(events, "\npgpgout "), KIB);
    return usage;
}
