/* Works out the program's own state from that of a thread which a signal interrupted. */
#pragma once

#include "exact/runtime/base/context.h"
#include "exact/translation.h"

/* Whether a thread at `address` is under translation, rather than running natively. */
bool ct_is_translated(uint64_t address);

/* Adds `times` what the counters of a thread at that position fall short of the blocks that it has run. */
void ct_settle_counters(CtContext *context, const CtTranslationRecord *translation, unsigned position,
                        int times);

/* Rewrites `machine` to be just before one of the program's instructions, and corrects the counts to match.
 */
void ct_recover(CtContext *context, CtMachine *machine);
