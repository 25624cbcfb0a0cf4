#include "events/host/machine.h"

#include <string.h>

#include "base/number.h"
#include "events/host/cpu.h"
#include "events/host/pmu.h"
#include "events/host/sysfs.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

static GArray *read_cpus(const char *file)
{
    g_autofree char *text = ct_sysfs_read("devices/system/cpu/%s", file);
    return ct_parse_ranges(text ?: "");
}

/* How many cores, dies or packages there are, by the lists of the CPUs that share each; 0 if unknown. */
static unsigned count_shared(const GArray *online, const char *list)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    unsigned count = 0;
    for (unsigned i = 0; i < online->len; i++) {
        int cpu = g_array_index(online, int, i);
        if (g_hash_table_contains(covered, GINT_TO_POINTER(cpu)))
            continue;
        g_autofree char *file = g_strdup_printf("cpu%d/topology/%s", cpu, list);
        g_autoptr(GArray) sharers = read_cpus(file);
        if (!sharers)
            return 0;
        for (unsigned j = 0; j < sharers->len; j++)
            g_hash_table_add(covered, GINT_TO_POINTER(g_array_index(sharers, int, j)));
        count++;
    }
    return count;
}

/* In hertz, from Intel's crystal ratio or else the "@ 2.10GHz" in its name; 0 if unknown. */
static uint64_t tsc_frequency(void)
{
#if defined(__x86_64__)
    const unsigned crystal_leaf = 0x15;
    unsigned denominator, numerator, crystal, unused;
    if (__get_cpuid(crystal_leaf, &denominator, &numerator, &crystal, &unused) && denominator && numerator &&
        crystal)
        return (uint64_t)crystal * numerator / denominator;
#endif
    g_autoptr(CtCpu) cpu = ct_cpu_identify();
    const char *at = strchr(cpu->name, '@');
    return at ? g_ascii_strtod(at + 1, NULL) * 1e9 : 0;
}

static uint64_t slots_per_cycle(void)
{
    g_autoptr(GPtrArray) pmus = ct_pmus_scan();
    for (unsigned i = 0; i < pmus->len; i++) {
        g_autofree char *slots = ct_pmu_read(pmus->pdata[i], "caps", "slots");
        if (slots)
            return g_ascii_strtoull(slots, NULL, 0);
    }
    return 0;
}

static void append_known(GString *terms, const char *name, uint64_t value)
{
    if (value)
        g_string_append_printf(terms, ",%s=%" G_GUINT64_FORMAT, name, value);
}

char *ct_machine_literals(bool whole_cpus)
{
    g_autofree char *memory_table = ct_sysfs_path("firmware/acpi/tables/NFIT");
    g_autoptr(GArray) present = read_cpus("present");
    g_autoptr(GArray) online = read_cpus("online");
    GString *terms = g_string_new(NULL);
    g_string_printf(terms, "has_pmem=%d", g_file_test(memory_table, G_FILE_TEST_EXISTS));
    append_known(terms, "system_tsc_freq", tsc_frequency());
    append_known(terms, "slots", slots_per_cycle());
    append_known(terms, "num_cpus", present ? present->len : 0);
    if (online) {
        unsigned cores = count_shared(online, "thread_siblings_list");
        unsigned packages = count_shared(online, "core_siblings_list");
        append_known(terms, "num_cpus_online", online->len);
        append_known(terms, "num_cores", cores);
        append_known(terms, "num_packages", packages);
        append_known(terms, "num_dies", count_shared(online, "die_cpus_list") ?: packages);
        if (cores)
            g_string_append_printf(terms, ",smt_on=%d,core_wide=%d", cores < online->len,
                                   whole_cpus || cores == online->len);
    }
    return g_string_free(terms, FALSE);
}

static bool is_virtual_machine(void)
{
#if defined(__x86_64__)
    const unsigned hypervisor_present = 1U << 31;
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & hypervisor_present);
#else
    return g_file_test("/sys/hypervisor/type", G_FILE_TEST_EXISTS);
#endif
}

const char *ct_no_pmu_clause(void)
{
    return is_virtual_machine()
               ? "this virtual machine has no PMU (its hypervisor hides the hardware counters)"
               : "the kernel found no PMU (hardware counters) on this machine";
}
