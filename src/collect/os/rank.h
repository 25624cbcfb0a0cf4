/* Whether this process is one rank of a parallel job, as its launcher's environment says. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t number;  /* -1 outside a job */
    uint32_t count;  /* of the job's ranks, or 0 if the launcher does not say */
    const char *job; /* the same on all of its ranks and on no other job's, or NULL. Never freed */
    bool is_step;    /* of a Slurm job, and `job` is then "JOB.STEP" */
} CtRank;

CtRank ct_rank_identify(void);

/* The ranks of this job on this host. 1 outside a job, or if the launcher does not say. */
unsigned ct_rank_count_on_host(void);

/* False for a rank, whose peers would not be there. The one task of an srun that sets up no MPI has none. */
bool ct_rank_can_run_again(void);

/* Where Slurm runs this process, under any launcher or none. Each is digits, or NULL. */
typedef struct {
    const char *job, *step;
    const char *array, *task; /* the job that an array was submitted as, and the index in it */
} CtSlurmPlace;

CtSlurmPlace ct_slurm_place(void);

/* True for one rank on each host, which alone counts what they share, the uncore. True outside a job. */
bool ct_rank_claim_host(void);
