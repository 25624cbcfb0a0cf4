#include "collect/sample/rings.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/os/affinity.h"
#include "collect/os/cpus.h"
#include "collect/os/limits.h"
#include "collect/os/rank.h"
#include "collect/perf/refusal.h"

enum {
    LARGEST_TRACKING_SIZE = 128 * 1024,
    SAMPLES_PER_TRACKING_BYTE = 4,
    SMALLEST_TRACKING_SIZE = 16 * 1024,
    WAKES_PER_LAP = 4,
    /* What the ranks of a host may lock together, and the least part of the wanted size that a ring still
     * gets. */
    HOST_BUDGET = 1024 * 1024 * 1024,
    LEAST_PART = 16,
    SPARE_RANK_BUDGET = 512 * 1024,
    LEAST_SPARE_PART = 64,
};

/* A rank is expected on the CPUs that it was bound to. It may yet move itself, so the others get spare rings.
 */
typedef struct {
    GArray *expected; /* of int; NULL for all */
    size_t spare_size;
} Spares;

static void clear_cpu_rings(void *data)
{
    CtCpuRings *rings = data;
    g_clear_pointer(&rings->tracking, ct_ring_free);
    g_clear_pointer(&rings->samples, ct_ring_free);
}

/* 0, or the errno. */
static int map_cpu(CtCpuRings *rings, bool sampled, size_t size, size_t least_tracking)
{
    size_t tracking_size = CLAMP(size / SAMPLES_PER_TRACKING_BYTE, least_tracking, LARGEST_TRACKING_SIZE);
    rings->tracking = ct_ring_new(rings->cpu, MAX(tracking_size, (size_t)getpagesize()), 1);
    if (rings->tracking && sampled)
        rings->samples = ct_ring_new(rings->cpu, size, size / WAKES_PER_LAP);
    return rings->tracking && (rings->samples || !sampled) ? 0 : errno;
}

static int map_all(CtRings *rings, const CtTarget *target, const GArray *online, const Spares *spares)
{
    g_array_set_size(rings->cpus, 0);
    for (guint i = 0; i < online->len; i++) {
        CtCpuRings cpu = {.cpu = g_array_index(online, int, i)};
        bool is_spare = spares->expected && !ct_cpus_contain(spares->expected, cpu.cpu);
        size_t size = is_spare ? MIN(spares->spare_size, rings->sample_size) : rings->sample_size;
        size_t least_tracking = MIN(rings->sample_size / SAMPLES_PER_TRACKING_BYTE, SMALLEST_TRACKING_SIZE);
        int failure = map_cpu(&cpu, ct_target_includes_cpu(target, cpu.cpu), size, least_tracking);
        if (failure == ENODEV && !cpu.tracking) /* it has just gone offline */
            continue;
        g_array_append_val(rings->cpus, cpu);
        if (failure)
            return failure;
    }
    return rings->cpus->len > 0 ? 0 : ENODEV;
}

static size_t power_of_two(size_t size)
{
    return MAX((size_t)getpagesize(), (size_t)1 << g_bit_storage(MAX(size, 2) - 1));
}

/* Every rank has rings on every CPU, so their memory grows as the square of the host's size. Gives the size
 * for the expected CPUs. A launcher does not always say how many ranks a host has, but it has no more than
 * CPUs. */
static size_t share_host(size_t wanted_size, guint cpus, Spares *spares)
{
    size_t ranks = MIN(ct_rank_identify().count ?: cpus, cpus);
    spares->expected = ct_affinity_cpus();
    size_t expected = MAX(spares->expected->len, 1);
    spares->spare_size = power_of_two(
        MAX(SPARE_RANK_BUDGET / MAX(cpus - MIN(expected, cpus), 1), wanted_size / LEAST_SPARE_PART));
    return CLAMP(HOST_BUDGET / ranks / expected, wanted_size / LEAST_PART, wanted_size);
}

CtRings *ct_rings_new(const CtTarget *target, size_t wanted_size, GError **error)
{
    g_autoptr(GArray) online = ct_cpus_usable();
    g_autoptr(CtRings) rings = g_new(CtRings, 1);
    rings->cpus = g_array_new(false, false, sizeof(CtCpuRings));
    g_array_set_clear_func(rings->cpus, clear_cpu_rings);
    size_t page = getpagesize();
    Spares spares = {0};
    if (target->kind == CT_TARGET_COMMAND && ct_rank_identify().number >= 0)
        wanted_size = share_host(wanted_size, MAX(online->len, 1), &spares);
    g_autoptr(GArray) expected = spares.expected;
    size_t count = MAX((expected ?: online)->len, 1);
    rings->sample_size = power_of_two(ct_limits_fit_memory(wanted_size * count) / count);
    spares.spare_size =
        MIN(spares.spare_size, power_of_two(ct_limits_fit_memory(SIZE_MAX) / MAX(online->len, 1)));

    int failure = map_all(rings, target, online, &spares);
    while ((failure == EPERM || failure == ENOMEM) && rings->sample_size > page) {
        rings->sample_size /= 2;
        failure = map_all(rings, target, online, &spares);
    }
    if (!failure)
        return g_steal_pointer(&rings);
    g_array_set_size(rings->cpus, 0);
    g_autofree char *cause = ct_refusal_of_ring(failure);
    ct_fail(error, CT_ERROR_UNAVAILABLE, "%s", cause);
    return NULL;
}

void ct_rings_free(CtRings *rings)
{
    g_array_unref(rings->cpus);
    g_free(rings);
}
