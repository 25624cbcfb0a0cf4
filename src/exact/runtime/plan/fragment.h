/* The first tier: chooses the program's code that is translated together, and cuts it into blocks. Callers
 * hold the lock. */
#pragma once

#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/plan/decode.h"

enum {
    CT_FRAGMENT_LIMIT = 250, /* instructions */
};

typedef struct {
    CtDecoded steps[CT_FRAGMENT_LIMIT];
    size_t count;
    CtProgramMapping *mapping;
    bool changeable; /* its bytes may change at any time, so each block must check them */
    uint64_t end;    /* of the memory that may be read */
    CtDependencies dependencies;
    /* Changeable code is read once, so that what is decoded, copied, checked and recorded is the same. */
    uint8_t snapshot[CT_FRAGMENT_LIMIT * CT_LONGEST_INSTRUCTION];
    const uint8_t *code;
} CtFragment;

/* If no instruction at `address` can be translated, `count` is 0 and the first step's shape says why. */
void ct_fragment_read(CtProgramMapping *mapping, uint64_t address, CtFragment *fragment);

/* What the block that ends with `last` takes from its thread's budget: a guess at the instructions since the
 * block that did so before, or 0. Loops and recursion always take some. */
unsigned ct_fragment_charge(const CtFragment *fragment, const CtDecoded *last);

/* As the functions of decode.h take them. */
static inline CtDependencies *ct_fragment_dependencies(CtFragment *fragment)
{
    return fragment->changeable ? NULL : &fragment->dependencies;
}

static inline const uint8_t *ct_fragment_bytes(const CtFragment *fragment, const CtDecoded *step)
{
    return fragment->code + (step->address - fragment->steps[0].address);
}
