#include "collect/os/affinity.h"

bool ct_affinity_narrow(CtAffinity *affinity, const GArray *cpus)
{
    if (!cpus)
        return true;
    cpu_set_t wanted[CT_AFFINITY_SETS] = {0};
    for (guint i = 0; i < cpus->len; i++)
        CPU_SET_S(g_array_index(cpus, int, i), sizeof wanted, wanted);
    affinity->is_changed = sched_getaffinity(0, sizeof affinity->before, affinity->before) == 0 &&
                           sched_setaffinity(0, sizeof wanted, wanted) == 0;
    return affinity->is_changed;
}

GArray *ct_affinity_cpus(void)
{
    cpu_set_t allowed[CT_AFFINITY_SETS] = {0};
    sched_getaffinity(0, sizeof allowed, allowed);
    GArray *cpus = g_array_new(false, false, sizeof(int));
    for (int cpu = 0; cpu < CT_AFFINITY_SETS * CPU_SETSIZE; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            g_array_append_val(cpus, cpu);
    return cpus;
}

void ct_affinity_restore(CtAffinity *affinity)
{
    if (affinity->is_changed)
        sched_setaffinity(0, sizeof affinity->before, affinity->before);
    affinity->is_changed = false;
}
