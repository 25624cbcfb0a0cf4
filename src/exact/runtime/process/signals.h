/* Runs the program's signal handlers translated, and shows them the program's own state.
 * ct_signal_arrived (context.h) is the way in. */
#pragma once

#include "exact/runtime/base/context.h"

/* Returns only if the frame cannot be read. */
void ct_signal_return(CtContext *context);
