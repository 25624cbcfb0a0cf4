/* This machine's CPUs. A set of them is an ascending array of int. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "collect/target/target.h"

/* All that are online, whatever this process's affinity or cpuset: the target's may be wider. */
GArray *ct_cpus_online(void);

/* Those, and any other that this process may run on: a container's /sys may list fewer than it has. */
GArray *ct_cpus_usable(void);

/* Adds a note if the target includes a usable CPU that is not among those from `before`. */
void ct_target_note_new_cpus(const GArray *before, const CtTarget *target, GPtrArray *notes);

bool ct_cpus_contain(const GArray *cpus, int cpu);

/* "0-3,8". The caller frees it. */
char *ct_cpus_text(const GArray *cpus);

/* -1 if it is not known. */
int ct_cpu_socket(int cpu);
