/* Writes calls, returns and indirect jumps, and the pads where they land. All but a direct call need
 * CT_SPILL_LOOKUP spilled first, and the block counted. */
#pragma once

#include "exact/runtime/emit.h"

/* Nothing may run into it from above. */
void ct_lookup_pad(CtEmitter *out, uint64_t address);

/* The target of an indirect jump or call is in r11. A call is followed by the pad for its return. */
void ct_lookup_jump(CtEmitter *out);
void ct_lookup_call(CtEmitter *out, const CtStep *step);
void ct_lookup_return(CtEmitter *out, const CtStep *step);
