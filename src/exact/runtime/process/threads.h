/* Follows the program's threads and children, from their start to their end. */
#pragma once

#include "exact/runtime/base/contexts.h"

/* The first thread of an address space, whose journal has been adopted. It takes over gs. NULL on failure. */
CtContext *ct_thread_first(void);

/* Makes the program's fork, vfork, clone or clone3 call. Only the parent returns. */
long ct_thread_clone(CtContext *context);

/* For just before exit_group. */
void ct_thread_end_process(CtContext *context);

_Noreturn void ct_thread_exit(CtContext *context);
