/* Writes records to a thread's log, as protocol.h describes them. A thread that pauses collection writes to
 * the logs of the others, so each log has a lock. */
#pragma once

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"

/* For the thread itself, while it does not hold the runtime's lock. */
void ct_log_lock(CtContext *context);

/* For another thread, which must hold the runtime's lock until it has unlocked the log. */
bool ct_log_try_lock(CtContext *context);
void ct_log_unlock(CtContext *context);

/* The bytes that the recorder has yet to get through. */
uint64_t ct_log_backlog(CtContext *context);

/* Where a record of so many counters goes, or NULL if there is no room. `has_lock` is about the runtime's. */
uint8_t *ct_log_reserve(CtContext *context, uint32_t counters, CtPoolNeed need, bool has_lock);

static inline uint8_t *ct_log_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

/* Calls `visit` with the first counter of each group, under `count`, that the thread may have raised in its
 * open interval. */
static inline __attribute__((always_inline)) void
ct_log_visit_groups(CtContext *context, uint32_t count, bool clears_marks,
                    void (*visit)(CtContext *context, uint32_t first, void *data), void *data)
{
    uint64_t *marks = (uint64_t *)ct_context_marks(context);
    const uint64_t *lasting = (const uint64_t *)ct_cache_marks();
    for (uint32_t word = 0; word * sizeof *marks * CT_COUNTER_GROUP < count; word++) {
        for (uint64_t left = marks[word] | lasting[word]; left; left &= left - 1) {
            uint32_t first = (word * sizeof *marks + __builtin_ctzll(left) / 8) * CT_COUNTER_GROUP;
            if (first < count)
                visit(context, first, data);
        }
        if (clears_marks)
            marks[word] = 0;
    }
}
