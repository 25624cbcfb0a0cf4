/* Hand-written x86-64 code, such as a BLAS kernel, often has no unwind tables and no frame pointer. What it
 * does to the stack on its way to `ret` still shows where its caller's frame is. */
#pragma once

#include "symbols/unwind_point.h"

/* `address` is that of the next instruction to run at `point`. NULL unless a path from there only gives stack
 * back, and then returns. */
CtUnwindRule *ct_unwind_rule_new_from_epilogue(const CtUnwindPoint *point, uint64_t address);

/* How many words above the stack pointer the frame pointer is at `point`, in a function that keeps one. Below
 * -1 if its prologue does not tell, as with a variable-length array. */
int32_t ct_unwind_fixed_link_height(const CtUnwindPoint *point);
