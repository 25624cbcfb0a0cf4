/* The machine that a run was made on: its ceilings, and the caches that were simulated for it. */
#pragma once

#include "analysis/results.h"
#include "result/ceilings.h"

typedef struct {
    const CtRun *run;
    const CtEvent *event; /* one of its simulated ones, or NULL */
} CtSimulatedMachine;

/* That of the first simulated run; all zeros if there is none. It lives as long as the results. */
CtSimulatedMachine ct_simulated_machine(CtResults *results);

/* The run's own. If it has none, or only those of a busy machine, they are those that this user has saved for
 * its machine, and a note says so. `notes` may be NULL. All zeros if neither has any. */
CtCeilings ct_run_ceilings(const CtRun *run, GPtrArray *notes);

/* For a view that compares simulated traffic with the ceilings. Adds notes on how far they fit each other, or
 * if there are no ceilings, one on how to get them. Gives the sentences that must start a verdict, or "". */
const char *ct_machine_qualify(const CtSimulatedMachine *machine, const CtCeilings *ceilings,
                               GPtrArray *notes);
