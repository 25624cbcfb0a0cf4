/* Times are in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define CT_NS_PER_SECOND UINT64_C(1000000000)
#define CT_NS_PER_MS UINT64_C(1000000)
#define CT_NS_PER_US UINT64_C(1000)

/* Only for a clock that cannot fail, which another process's can. */
static inline uint64_t ct_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * CT_NS_PER_SECOND + now.tv_nsec;
}
