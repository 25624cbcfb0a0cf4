/* Writes the code that raises the current block's counter, and that charges its thread's budget, which closes
 * the interval when it runs out. */
#pragma once

#include "exact/runtime/emit.h"

/* Of the counter of one of the fragment's blocks, in the thread's context. */
uint32_t ct_count_offset(const CtEmitter *out, unsigned block);

/* For where the flags are dead. The charge follows the counter, in the first of a loop's `copies`. */
void ct_count_block(CtEmitter *out);
void ct_count_charge(CtEmitter *out, unsigned charge, unsigned copies);

/* For where they are live. `spare` has been spilled. */
void ct_count_block_through(CtEmitter *out, CtRegister spare);
void ct_count_block_and_charge(CtEmitter *out, unsigned charge);

/* Call it after the fragment's last block. */
void ct_count_finish(CtEmitter *out);
