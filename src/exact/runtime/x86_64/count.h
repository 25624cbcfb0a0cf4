/* Writes the code that raises a counter, and that charges the thread's budget, which closes the interval when
 * it runs out. */
#pragma once

#include "exact/runtime/x86_64/emit.h"

enum {
    CT_LONGEST_PERIOD = 256,
};

typedef struct {
    uint32_t counter;
    int32_t charge;    /* instructions for each pass, or 0 */
    unsigned period;   /* passes that are charged together: a power of two */
    unsigned position; /* that the thread has once the counter is raised, and the flags of its piece */
    unsigned flags;
    bool marks; /* its group, as those of fragments do */
} CtIncrement;

/* Where a counter is in the context. */
uint32_t ct_count_offset(uint32_t counter);

/* Marks its group. */
void ct_count_mark(CtEmitter *out, uint32_t counter);

/* For where the flags are dead; if there is a charge, the carry too. */
void ct_count(CtEmitter *out, const CtIncrement *increment);

/* For anywhere. */
void ct_count_keeping_flags(CtEmitter *out, const CtIncrement *increment);

/* For where `spare` has been spilled. It leaves the count there, and charges nothing. */
void ct_count_through(CtEmitter *out, const CtIncrement *increment, CtRegister spare);

void ct_count_load(CtEmitter *out, uint32_t counter, CtRegister to);

/* A `rep` instruction, with its iterations added to `counter`. */
void ct_count_repeat(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint32_t counter);

/* Finishes a count for a thread that was stopped in a piece with CT_PIECE_CARRYING. */
void ct_count_carry(CtContext *context, const CtMachine *machine);

/* Call it after the last block. */
void ct_count_finish(CtEmitter *out);
