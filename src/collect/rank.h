/* Whether this process is one rank of a parallel job, as its launcher's environment says. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t number;        /* -1 outside a job. A rank cannot be run again: its peers would not be there */
    bool is_first_on_host; /* it alone counts what the host's ranks share, the uncore. True outside a job */
} CtRank;

CtRank ct_rank_identify(void);
