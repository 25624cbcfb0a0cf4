/* What is known of how the blocks of fragments run. It guides the second tier, and no count depends on it.
 * Callers hold the lock. */
#pragma once

#include "exact/runtime/plan/decode.h"

enum {
    CT_CERTAIN = 1 << 15, /* a share */
};

typedef struct {
    uint32_t count; /* executions in its fragment that no region has been made for */
    uint16_t taken; /* the share of its branch, when it was first promoted */
    bool was_promoted;
} CtHeat;

/* The executions after which a block is hot. It rises with the size of the program's code, since much of a
 * large one is only warm, and regions for all that would take much memory and save no time. */
uint64_t ct_heat_threshold(void);

/* False if there is no memory for it. */
bool ct_heat_add(uint32_t block, int64_t count);

/* Changes to that of a block which has none yet are lost. */
CtHeat *ct_heat_of(uint32_t block);

/* Where nearly all the recent executions of the indirect jump or call that ends a block went, or 0. */
uint64_t ct_heat_usual_target(uint32_t block);

/* Several fragments may have a block at one address. */
typedef struct {
    uint32_t number; /* the hottest, or CT_NO_BLOCK if there is none that a region can hold */
    uint64_t count;  /* of them all */
    bool was_promoted;
    bool is_jumped_to;
} CtBlockHeat;

/* Translates a fragment at an address. Where one is given below, code that has not run is taken for hot. */
typedef void CtDiscover(uint64_t address);

CtBlockHeat ct_heat_at(uint64_t address, CtDiscover *discover);

/* The share of the branch that ends `block`. Only blocks are counted, so it is a guess from the two that
 * follow. */
unsigned ct_heat_guess_taken(CtBlockHeat block, const CtDecoded *branch, CtDiscover *discover);
