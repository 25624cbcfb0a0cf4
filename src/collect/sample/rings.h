/* Every CPU's two rings. Samples go to a large one, read now and then. Forks, execs and mappings go to a
 * small one that wakes its reader at once, so that a flood of samples cannot crowd them out and a file can be
 * opened before it is deleted. */
#pragma once

#include "collect/perf/ring.h"
#include "collect/target/target.h"

typedef struct {
    int cpu;
    CtRing *tracking;
    CtRing *samples; /* NULL on a CPU that the target leaves out */
} CtCpuRings;

typedef struct {
    GArray *cpus;       /* of CtCpuRings, for each online CPU */
    size_t sample_size; /* of each ring of samples, on the CPUs where the target is expected */
} CtRings;

/* Rings of samples get `wanted_size` bytes, or as many as may be locked. The ranks of a parallel job share a
 * budget. */
CtRings *ct_rings_new(const CtTarget *target, size_t wanted_size, GError **error);
void ct_rings_free(CtRings *rings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRings, ct_rings_free)
