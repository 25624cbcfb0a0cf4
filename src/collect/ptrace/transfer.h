/* A stop makes some system calls, such as a large write to a pipe, return the part that they have done. This
 * works out the call that does the rest. */
#pragma once

#include "collect/ptrace/tracee.h"

/* Whether that call can be cut short. It is quick. */
bool ct_is_transfer(long number);

/* Turns `call`, which returned `done`, into the call for the rest. False if nothing is left, or if the call
 * would have ended there anyway. New arguments that live in memory are put in `scratch`, which is to be
 * copied so that it ends at `top`. */
bool ct_transfer_rest(pid_t tid, uint64_t done, uint64_t top, CtCall *call, GByteArray *scratch);
