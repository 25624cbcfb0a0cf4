#include "events/host/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/host/sysfs.h"

/* The fields of the first processor only: the kernel makes the rest slowly on a large machine. */
static GHashTable *read_cpuinfo(void)
{
    GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return fields;
    char *line = NULL;
    size_t capacity = 0;
    for (char *colon; getline(&line, &capacity, file) > 0 && (colon = strchr(line, ':'));) {
        *colon = '\0';
        g_hash_table_insert(fields, g_strdup(g_strstrip(line)), g_strdup(g_strstrip(colon + 1)));
    }
    free(line);
    fclose(file);
    return fields;
}

static unsigned number_of(GHashTable *fields, const char *name)
{
    return strtoul(g_hash_table_lookup(fields, name) ?: "0", NULL, 10);
}

static char *read_id(GHashTable *fields)
{
    const char *vendor = g_hash_table_lookup(fields, "vendor_id");
    if (vendor)
        return g_strdup_printf("%s-%u-%X-%X", vendor, number_of(fields, "cpu family"),
                               number_of(fields, "model"), number_of(fields, "stepping"));
    return ct_sysfs_read("devices/system/cpu/cpu0/regs/identification/midr_el1") ?: g_strdup("unknown");
}

CtCpu *ct_cpu_identify(void)
{
    CtCpu *cpu = g_new0(CtCpu, 1);
    cpu->id = g_strdup(g_getenv("CLOCKTICK_CPUID"));
    if (!cpu->id) {
        g_autoptr(GHashTable) fields = read_cpuinfo();
        cpu->id = read_id(fields);
        cpu->name = g_strdup(g_hash_table_lookup(fields, "model name"));
    }
    if (!cpu->name)
        cpu->name = g_strdup(cpu->id);
    return cpu;
}

void ct_cpu_free(CtCpu *cpu)
{
    g_free(cpu->id);
    g_free(cpu->name);
    g_free(cpu);
}
