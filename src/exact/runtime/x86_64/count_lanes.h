/* Writes the code that counts masked-off lanes, as plan/lanes.h has planned it. */
#pragma once

#include "exact/mask.h"
#include "exact/runtime/x86_64/emit.h"

/* For before each step of `block`; it writes nothing unless the step opens a group. Regions need no `marks`.
 */
void ct_count_lanes(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint32_t block, bool marks);

/* For a thread that a signal has stopped at `pc`, before it is recovered. A gather or scatter may be half
 * done, and the lanes that it has finished are to stay counted. `saved` is the frame's xsave area. */
void ct_count_lanes_left(CtContext *context, uint64_t pc, const uint8_t *saved);

/* Leaves a bit in rcx for each idle lane, and anything above those. */
void ct_count_read_lanes(CtEmitter *out, CtMask mask, bool is_legacy);
