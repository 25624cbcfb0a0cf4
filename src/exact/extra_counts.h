/* What the counters beside a block's own stand for (translation.h). Views work out FLOPs and bytes from the
 * code as if every lane were active and no `rep` moved anything, and these amounts are added to that. */
#pragma once

#include "exact/shape.h"

typedef enum {
    CT_EXTRA_FLOPS,
    CT_EXTRA_VECTOR_FLOPS,
    CT_EXTRA_LOAD_BYTES,
    CT_EXTRA_STORE_BYTES,
    CT_EXTRA_COUNT,
} CtExtra;

/* Those of one iteration of a `rep` instruction or, as negative numbers, of one idle lane of a masked one.
 * False if the instruction has none. */
bool ct_extra_amounts(const uint8_t *code, const CtShape *shape, int amounts[CT_EXTRA_COUNT]);
