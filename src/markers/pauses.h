/* How long collection has been paused. It lies in shared memory, and whoever changes it holds a lock. Start
 * it zeroed. Times are on the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t is_paused;
    uint32_t was_resumed;
    uint64_t since; /* the last change */
    uint64_t total; /* of the pauses that have ended */
} CtPauses;

static inline void ct_pauses_set(CtPauses *pauses, bool is_paused, uint64_t now)
{
    if (is_paused == pauses->is_paused)
        return;
    if (!is_paused && now > pauses->since)
        pauses->total += now - pauses->since;
    pauses->was_resumed |= !is_paused;
    pauses->since = now;
    __atomic_store_n(&pauses->is_paused, is_paused, __ATOMIC_RELEASE);
}

static inline uint64_t ct_pauses_total(const CtPauses *pauses, uint64_t now)
{
    return pauses->total + (pauses->is_paused && now > pauses->since ? now - pauses->since : 0);
}
