#pragma once

#include <stdint.h>

static inline uint64_t mix(uint64_t value, uint64_t divisor)
{
    return ~value / divisor; /* the included line */
}
