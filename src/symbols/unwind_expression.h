/* Evaluates the DWARF expressions in unwind tables, which describe PLT stubs, realigned stacks and signal
 * frames. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/unwind_frame.h"

typedef struct {
    Dwarf_Op *ops;
    size_t count;
} CtExpression;

/* Gives the value on top of the stack at the end. False if it needs a register or a word that is not to be
 * had, is malformed, or branches. */
bool ct_expression_evaluate(const CtExpression *expression, const CtUnwindFrame *frame, uint64_t cfa,
                            CtStackMemory *memory, uint64_t *result);
