/* The kernel withholds a setuid, setgid or capability-bearing program's privilege if it is traced while it is
 * executed, as it can be in the moment between a seize and its stop. Executed again, untraced, it gets it. */
#pragma once

#include "collect/ptrace/tracee.h"

/* If the thread, whose stack pointer is given, is at the first instruction of such a program, gives the call
 * that executes it again. `top` and `scratch` are as for ct_transfer_rest. */
bool ct_reexec_call(pid_t tid, uint64_t stack_pointer, uint64_t top, CtCall *call, GByteArray *scratch);
