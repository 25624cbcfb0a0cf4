/* The system calls for which translated code enters the runtime. */
#pragma once

#include "exact/runtime/base/system.h"

/* By the low 16 bits of the call's number. */
extern bool ct_syscall_is_watched[UINT16_MAX + 1];
