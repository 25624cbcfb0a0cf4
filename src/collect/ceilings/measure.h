/* Measures this machine's ceilings, which takes a few seconds. docs/internals/ceilings.md has the method. */
#pragma once

#include "result/ceilings.h"

/* One CPU (int) of each core that this process may use, and no more than its quota keeps running. */
GArray *ct_ceilings_cpus(void);

/* Adds to `notes` what it had to leave out. No thread outlives the call. */
bool ct_ceilings_measure(const GArray *cpus, GPtrArray *notes, CtCeilings *ceilings, GError **error);
