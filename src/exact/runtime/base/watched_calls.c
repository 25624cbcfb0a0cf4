#include "exact/runtime/base/watched_calls.h"

bool ct_syscall_is_watched[UINT16_MAX + 1];
