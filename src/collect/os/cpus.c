#include "collect/os/cpus.h"

#include <sched.h>
#include <unistd.h>

#include "base/number.h"
#include "base/proc.h"
#include "events/host/sysfs.h"

#define CPU_DIRECTORY "devices/system/cpu"

GArray *ct_cpus_online(void)
{
    g_autofree char *text = ct_sysfs_read(CPU_DIRECTORY "/online");
    GArray *cpus = text ? ct_parse_ranges(text) : NULL;
    if (cpus)
        return cpus;
    /* A sandbox may have no /sys. */
    g_autofree char *all = g_strdup_printf("0-%ld", MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) - 1);
    return ct_parse_ranges(all);
}

GArray *ct_cpus_usable(void)
{
    GArray *cpus = ct_cpus_online();
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed) && !ct_cpus_contain(cpus, cpu))
                g_array_append_val(cpus, cpu);
    return cpus;
}

bool ct_cpus_contain(const GArray *cpus, int cpu)
{
    for (guint i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, int, i) == cpu)
            return true;
    return false;
}

char *ct_cpus_text(const GArray *cpus)
{
    GString *text = g_string_new(NULL);
    const int *numbers = (const int *)cpus->data;
    for (guint first = 0, last = 0; first < cpus->len; first = ++last) {
        while (last + 1 < cpus->len && numbers[last + 1] == numbers[last] + 1)
            last++;
        g_string_append_printf(text, "%s%d", first > 0 ? "," : "", numbers[first]);
        if (last > first)
            g_string_append_printf(text, "-%d", numbers[last]);
    }
    return g_string_free(text, false);
}

int ct_cpu_socket(int cpu)
{
    g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/cpu%d/topology/physical_package_id", cpu);
    g_autofree char *whole = ct_sysfs_path(path);
    return ct_kernel_number(whole, -1);
}
