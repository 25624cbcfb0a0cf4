/* The masks of x86-64 instructions. Like shape.h it needs no library, so that the runtime, which counts the
 * lanes that are masked off, and the recorder, which takes their work away, go by the same rules. */
#pragma once

#include "exact/shape.h"

typedef struct {
    uint8_t lanes;     /* 0 if there is no mask, or none that could change the FLOPs or bytes */
    uint8_t number;    /* of its register */
    uint8_t lane_size; /* in a vector register, whose lanes' top bits are the mask; 0 in k1 to k7 */
} CtMask;

CtMask ct_mask_of(const uint8_t *code, const CtShape *shape);

/* False only if the instruction leaves the mask's register as it was. */
bool ct_mask_may_change(CtMask mask, const uint8_t *code, const CtShape *shape);

/* Gathers and scatters clear each lane of their mask as they finish it. */
bool ct_mask_is_consumed(const CtShape *shape);
