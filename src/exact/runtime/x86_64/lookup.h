/* Writes calls, returns and indirect jumps, and the pads where they land. */
#pragma once

#include "exact/runtime/x86_64/emit.h"

/* Nothing may run into it from above. */
void ct_lookup_pad(CtEmitter *out, uint64_t address);

/* The pad of a site (sites.h), which raises `counter`. */
void ct_lookup_counting_pad(CtEmitter *out, unsigned site, uint64_t address, uint32_t counter);

/* Pushes the return address of the call that ends `block`, which may also be the counter of its edge. */
void ct_lookup_push(CtEmitter *out, const CtDecoded *step, uint32_t block);

/* Likewise for an inlined call, which stays off the shadow stack. `depth` is that of its CtInlinedCall. */
void ct_lookup_push_inlined(CtEmitter *out, const CtDecoded *step, unsigned depth);

/* Puts an inlined call, and those that it is in, on the shadow stack. */
void ct_lookup_shadow_inlined(CtEmitter *out, const CtInlinedCall *calls, unsigned call);

/* Starts an indirect branch: frees the registers of CT_SPILL_LOOKUP, and loads the target of a jump or call.
 */
void ct_lookup_begin(CtEmitter *out, const uint8_t *code, const CtDecoded *step);

/* Keeps the target of a jump or call in the block's history. rcx holds the block's count. */
void ct_lookup_remember(CtEmitter *out, uint32_t block);

/* Ends the branch. Its block has been counted. `site` may be CT_NO_SITE. */
void ct_lookup_end(CtEmitter *out, const CtDecoded *step, uint32_t block, unsigned site);

/* Goes on if an indirect branch would go to `expected`, and otherwise takes a jump that the caller must aim.
 * Gives where that jump ends, and the state there. The branch itself has not been made in either case. */
uint8_t *ct_lookup_check(CtEmitter *out, const uint8_t *code, const CtDecoded *step, uint64_t expected,
                         CtPiece *missed);

/* Likewise for a return whose address is at `offset` from the stack pointer, where the flags are dead. It
 * takes two jumps. */
void ct_lookup_compare(CtEmitter *out, int32_t offset, uint64_t expected, uint8_t *jump_ends[2]);

/* What a return does to the stack pointer. */
void ct_lookup_pop(CtEmitter *out, const CtDecoded *step);

/* If `block` ends with a PLT stub's jump, and `target`, with `size` bytes that can be read, is the code that
 * has the loader bind it, gives the slot that it jumps through. Otherwise 0. */
uint64_t ct_lookup_unbound_slot(const CtPosition *block, uint64_t target, size_t size);
