/* Works out the program's own state from that of a thread which a signal interrupted. */
#pragma once

#include "exact/runtime/context.h"

/* Whether a thread at `address` is under translation, rather than running natively. */
bool ct_is_translated(uint64_t address);

/* Rewrites `machine` to be just before one of the program's instructions, and corrects the counts to match.
 */
void ct_recover(CtContext *context, CtMachine *machine);
