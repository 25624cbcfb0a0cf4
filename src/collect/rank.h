/* Whether this process is one rank of a parallel job, as its launcher's environment says. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t number;        /* -1 outside a job. A rank cannot be run again: its peers would not be there */
    bool is_first_on_host; /* it alone counts what the host's ranks share, the uncore. True outside a job */
    uint32_t count;        /* of the job's ranks, or 0 if the launcher does not say */
    const char *job;       /* the same on all of its ranks and on no other job's, or NULL. Never freed */
} CtRank;

CtRank ct_rank_identify(void);
