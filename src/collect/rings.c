#include "collect/rings.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/cpus.h"
#include "collect/limits.h"
#include "collect/refusal.h"

enum {
    LARGEST_TRACKING_SIZE = 128 * 1024,
    SAMPLES_PER_TRACKING_BYTE = 4,
    WAKES_PER_LAP = 4,
};

static void clear_cpu_rings(void *data)
{
    CtCpuRings *rings = data;
    g_clear_pointer(&rings->tracking, ct_ring_free);
    g_clear_pointer(&rings->samples, ct_ring_free);
}

/* 0, or the errno. */
static int map_cpu(CtCpuRings *rings, bool sampled, size_t size)
{
    size_t tracking_size = MIN(size / SAMPLES_PER_TRACKING_BYTE, LARGEST_TRACKING_SIZE);
    rings->tracking = ct_ring_new(rings->cpu, MAX(tracking_size, (size_t)getpagesize()), 1);
    if (rings->tracking && sampled)
        rings->samples = ct_ring_new(rings->cpu, size, size / WAKES_PER_LAP);
    return rings->tracking && (rings->samples || !sampled) ? 0 : errno;
}

static int map_all(CtRings *rings, const CtTarget *target, const GArray *online)
{
    g_array_set_size(rings->cpus, 0);
    for (guint i = 0; i < online->len; i++) {
        CtCpuRings cpu = {.cpu = g_array_index(online, int, i)};
        int failure = map_cpu(&cpu, ct_target_includes_cpu(target, cpu.cpu), rings->sample_size);
        if (failure == ENODEV && !cpu.tracking) /* it has just gone offline */
            continue;
        g_array_append_val(rings->cpus, cpu);
        if (failure)
            return failure;
    }
    return rings->cpus->len > 0 ? 0 : ENODEV;
}

CtRings *ct_rings_new(const CtTarget *target, size_t wanted_size, GError **error)
{
    g_autoptr(GArray) online = ct_cpus_usable();
    g_autoptr(CtRings) rings = g_new(CtRings, 1);
    rings->cpus = g_array_new(false, false, sizeof(CtCpuRings));
    g_array_set_clear_func(rings->cpus, clear_cpu_rings);
    size_t page = getpagesize();
    wanted_size = MAX(page, ct_limits_fit_memory(wanted_size * online->len) / MAX(online->len, 1));
    rings->sample_size = MAX(page, (size_t)1 << g_bit_storage(wanted_size - 1));

    int failure = map_all(rings, target, online);
    while ((failure == EPERM || failure == ENOMEM) && rings->sample_size > page) {
        rings->sample_size /= 2;
        failure = map_all(rings, target, online);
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
