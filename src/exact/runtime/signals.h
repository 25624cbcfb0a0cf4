/* Runs the program's signal handlers translated, and shows them the program's own state. */
#pragma once

#include "exact/runtime/context.h"

/* For a process that has no handlers, as after exec. */
void ct_signals_reset(CtProcessState *process);

/* The handlers that a natively running thread uses. */
void ct_signals_adopt(CtProcessState *process);

long ct_signal_action(CtContext *context, uint64_t number, uint64_t new, uint64_t old, uint64_t mask_size);

/* Returns only if the frame cannot be read. */
void ct_signal_return(CtContext *context);

/* Makes SIGSEGV pending, as a failed fetch from `address` would. */
void ct_signal_raise_fault(CtContext *context, uint64_t address);
