/* Threads that run the same kernels at the same moments, and the rates that they reach together. */
#pragma once

#include "collect/ceilings/kernels.h"

typedef struct {
    CtKernel *kernel;
    size_t bytes; /* of each array, for each thread: whole blocks */
    size_t apart;
    double rate; /* the outcome: blocks a second, or 0 if the threads never ran together for long enough */
} CtKernelRun;

typedef struct CtTeam CtTeam;

/* A thread for each of `cpus` (int), with `bytes` of its own. A thread alone may run on any CPU. */
CtTeam *ct_team_new(const GArray *cpus, size_t bytes, GError **error);
void ct_team_free(CtTeam *team);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtTeam, ct_team_free)

/* The least CPU time, in seconds for each byte, in which the calling thread reads the first `bytes` over
 * again. */
double ct_team_time_reading(const CtTeam *team, size_t bytes);

/* Of those that are not 0, of which there need be none. It sorts them. */
double ct_rates_quantile(double *rates, size_t count, double quantile);

/* Gives each run the same short time, however busy the machine is. `together` is set to the share of the time
 * in which all the threads ran. No thread outlives the call. */
bool ct_team_run(CtTeam *team, CtKernelRun *runs, size_t count, double *together, GError **error);
