/* Sends a thread from the runtime back to the program. */
#pragma once

#include "exact/runtime/base/context.h"

/* Goes on at its `pc`, and lets the way by which it left, `exit`, lead there by itself next time. */
_Noreturn void ct_resume(CtContext *context, uint32_t exit);

/* Goes on with the program at `address`. */
_Noreturn void ct_continue(CtContext *context, uint64_t address);

/* Lets the thread run natively from its `pc` on, and tells the recorder why. */
_Noreturn void ct_give_up(CtContext *context, CtObstacle obstacle);
