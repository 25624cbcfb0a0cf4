/* Checks the clocks of a job's hosts. All ranks leave MPI_Init at nearly one moment, and MPI_Finalize at
 * another, so a host that is late or early by the same amount at both has a clock that is off by that. */
#pragma once

#include "analysis/parallel/survey.h"

/* Moves the runs and the processes of such hosts, and says in a note how well the rest agree. Does nothing to
 * a job on one host. */
void ct_host_clocks_align(const CtParallelJob *job, GPtrArray *notes);
