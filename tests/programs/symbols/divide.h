/* Exactly `count` divisions of doubles, and no other arithmetic on them. */
#pragma once

static volatile double quotient = 3;

#define DIVIDE(count)                                                                                        \
    for (int step = 0; step < (count); step++)                                                               \
    (quotient = 7 / quotient)

static inline void shared(void)
{
    DIVIDE(50);
}
