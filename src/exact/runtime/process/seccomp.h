/* A seccomp filter that the program installs is about its own calls. It would judge the runtime's too, and
 * could kill the program for them. */
#pragma once

#include "exact/runtime/base/context.h"

/* Makes the program's seccomp or prctl call, whose third argument is a filter, with a prelude that allows the
 * calls that the runtime makes. */
long ct_seccomp_install(CtContext *context, long number, uint64_t arguments[6]);
