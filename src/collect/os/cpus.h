/* This machine's CPUs. A set of them is an ascending array of int. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* All that are online, whatever this process's affinity or cpuset: the target's may be wider. */
GArray *ct_cpus_online(void);

/* Those, and any other that this process may run on: a container's /sys may list fewer than it has. */
GArray *ct_cpus_usable(void);

bool ct_cpus_contain(const GArray *cpus, int cpu);

/* "0-3,8". The caller frees it. */
char *ct_cpus_text(const GArray *cpus);

/* -1 if it is not known. */
int ct_cpu_socket(int cpu);
