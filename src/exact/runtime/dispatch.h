/* Decides where a thread goes when it has left translated code. ct_dispatch (context.h) is the way in. */
#pragma once

#include "exact/runtime/context.h"

/* Goes on with the program at `address`. */
_Noreturn void ct_continue(CtContext *context, uint64_t address);

/* Lets the thread run natively from its `pc` on, and tells the recorder why. */
_Noreturn void ct_give_up(CtContext *context, CtObstacle obstacle);
