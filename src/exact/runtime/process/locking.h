/* mlockall, for the program's memory alone. The kernel would count the runtime's against `ulimit -l` too.
 * Callers hold the lock. */
#pragma once

#include "exact/runtime/base/system.h"

/* Gives the result of the program's call. */
long ct_lock_all_memory(int flags);

/* After munlockall, and in the child of a fork. */
void ct_stop_locking_memory(void);

/* Whether memory must be locked as it is mapped. It needs no lock. */
bool ct_locks_new_memory(void);

/* Does that if so. False if the limit forbids it, and the mapping should then be undone. */
bool ct_lock_new_memory(uint64_t start, uint64_t size);
