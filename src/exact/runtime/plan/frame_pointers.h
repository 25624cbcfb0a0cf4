/* Knows where rbp is a frame pointer: wherever direct branches lead from `push %rbp; mov %rsp, %rbp`, until
 * it is written. It may fail to know. Callers hold the lock. */
#pragma once

#include "exact/runtime/plan/decode.h"

/* Call it for each block of a fragment, in order. `code` is the bytes of the first step. */
void ct_frame_pointers_follow(const uint8_t *code, const CtDecoded *first, const CtDecoded *end);

/* The step of a block before which it is no longer one: `first` if it is not known to be. */
const CtDecoded *ct_frame_pointer_end(const uint8_t *code, const CtDecoded *first, const CtDecoded *end);
