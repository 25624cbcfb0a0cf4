/* Runs a thread's trace through the model of the caches. Each function does nothing unless the recorder has
 * asked for the model. Callers do not hold the lock. */
#pragma once

#include "exact/runtime/base/context.h"

/* Once, before the program is loaded. False if there is no memory. */
bool ct_simulation_init(void);

/* For a new thread to call. Its L1 and L2 are empty. */
void ct_simulation_start(CtContext *context);

/* Empties its trace. */
void ct_simulation_replay(CtContext *context);

/* Also writes its misses to its log. */
void ct_simulation_publish(CtContext *context);
