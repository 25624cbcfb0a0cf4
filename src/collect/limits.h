/* Measuring takes many descriptors and some locked memory, so it takes all that the hard limits allow. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

typedef struct {
    bool is_saved;
    struct rlimit files;
    struct rlimit locked_memory;
} CtLimits;

/* Returns the limits as they were. */
CtLimits ct_limits_raise(void);

/* Does nothing with zeroed limits. */
void ct_limits_restore(const CtLimits *limits);
