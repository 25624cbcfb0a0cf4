/* Waits on a word of memory, which other processes may share. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

/* Returns at once unless it holds `value`, and may return early. `deadline` is on the monotonic clock, or 0.
 */
static inline void ct_futex_wait(uint32_t *word, uint32_t value, uint64_t deadline)
{
    struct timespec time = {(time_t)(deadline / CT_NS_PER_SECOND), (long)(deadline % CT_NS_PER_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET, value, deadline ? &time : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
}

static inline void ct_futex_wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
