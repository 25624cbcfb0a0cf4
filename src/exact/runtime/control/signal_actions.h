/* The program's signal actions. The kernel is given its own flags, mask, restorer and alternate stack; only
 * the handler's address is the runtime's. */
#pragma once

#include <signal.h>

#include "exact/runtime/base/context.h"

enum {
    CT_HANDLER_DEFAULT,
    CT_HANDLER_IGNORE,
};

/* For a process that has no handlers, as after exec. */
void ct_signals_reset(CtProcessState *process);

/* The handlers that a natively running thread uses. */
void ct_signals_adopt(CtProcessState *process);

/* The program's rt_sigaction call. */
long ct_signal_action(CtContext *context, uint64_t number, uint64_t new, uint64_t old, uint64_t mask_size);

/* The program's handler for a signal that has arrived. `context` is NULL for a native thread. */
uint64_t ct_signal_take_handler(CtContext *context, int number);

/* Makes the signal pending, with its default action. Gives the mask that lets only it through. */
uint64_t ct_signal_raise_fatal(const siginfo_t *info);

/* Makes SIGSEGV pending, as a failed fetch from `address` would. */
void ct_signal_raise_fault(CtContext *context, uint64_t address);

bool ct_signal_is_fault(int number);
