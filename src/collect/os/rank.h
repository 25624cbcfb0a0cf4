/* Whether this process is one rank of a parallel job, as its launcher's environment says. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t number;  /* -1 outside a job. A rank cannot be run again: its peers would not be there */
    uint32_t count;  /* of the job's ranks, or 0 if the launcher does not say */
    const char *job; /* the same on all of its ranks and on no other job's, or NULL. Never freed */
} CtRank;

CtRank ct_rank_identify(void);

/* True for one rank on each host, which alone counts what they share, the uncore. True outside a job. */
bool ct_rank_claim_host(void);
