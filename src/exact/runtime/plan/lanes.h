/* Plans the counting of masked-off lanes, alike for both tiers. Consecutive masked instructions of a block
 * that use one unchanged mask are a group, which has one counter. Callers hold the lock. */
#pragma once

#include "exact/runtime/plan/decode.h"

/* Sets the `lanes` of a block's steps. `code` has the bytes of the first, and `dependencies` is as in
 * decode.h. */
void ct_plan_lanes(const uint8_t *code, CtDecoded *first, CtDecoded *end, CtDependencies *dependencies);
