/* The system calls that the runtime must see. All others are made by translated code itself. */
#pragma once

#include "exact/runtime/base/context.h"

void ct_syscalls_init(void);

/* Does the call that the program's registers describe and updates them, or returns false if the kernel can
 * have it as it is. */
bool ct_syscall_emulate(CtContext *context);
