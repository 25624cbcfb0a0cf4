/* What AArch64's unwind tables leave out, read from the code. */
#pragma once

#include "symbols/unwind_point.h"

/* The rule for a PLT stub or the kernel's return from a signal handler, for the caller to free; else NULL. */
CtUnwindRule *ct_aarch64_known_rule(const CtUnwindPoint *point);

/* Whether the function has pointed x29 at its frame by this point. Without frame pointers x29 is an ordinary
 * register, saved beside the return address all the same. */
bool ct_aarch64_has_set_frame_pointer(const CtUnwindPoint *point);
