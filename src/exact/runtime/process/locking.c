#include "exact/runtime/process/locking.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "exact/runtime/base/memory.h"
#include "exact/runtime/base/watched_calls.h"

static int future_flags; /* of the last mlockall, if it had MCL_FUTURE */

/* Only the first call can fail for the limit. The second fails for pages that cannot be touched, which
 * mlockall passes over. */
static bool lock_range(uint64_t start, uint64_t size, int flags)
{
    if (CT_SYSCALL(SYS_mlock2, start, size, MLOCK_ONFAULT) != 0 && size > 0) {
        /* Some kernels report a page that cannot be touched even so, having locked the range. */
        if (CT_SYSCALL(SYS_msync, start, size, MS_INVALIDATE) != -EBUSY)
            return false;
    }
    if (!(flags & MCL_ONFAULT))
        CT_SYSCALL(SYS_mlock, start, size);
    return true;
}

/* Gives the size of the program's mappings, and locks them too unless `flags` is 0. */
static uint64_t visit_mappings(int maps, int flags)
{
    uint64_t total = 0;
    char text[CT_PAGE];
    char range[sizeof "ffffffffff600000-ffffffffff601000 "];
    size_t column = 0;
    CT_SYSCALL(SYS_lseek, maps, 0, SEEK_SET);
    for (long size; (size = CT_SYSCALL(SYS_read, maps, text, sizeof text)) > 0;) {
        for (long i = 0; i < size; i++) {
            if (column < sizeof range)
                range[column++] = text[i];
            if (text[i] != '\n')
                continue;
            column = 0;
            const char *rest = range;
            uint64_t start = ct_read_hex(&rest);
            uint64_t end = ct_read_hex(&rest);
            if (ct_memory_is_ours(start) || (int64_t)start < 0)
                continue;
            total += end - start;
            if (flags)
                lock_range(start, end - start, flags);
        }
    }
    return total;
}

/* Only the kernel knows whether the process is privileged to pass the limit. */
static bool may_lock(uint64_t size)
{
    uint64_t limit = ct_limit(RLIMIT_MEMLOCK);
    if (size <= limit)
        return true;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED;
    long trial = CT_SYSCALL(SYS_mmap, 0, limit + CT_PAGE, PROT_NONE, flags, -1);
    return !ct_failed(trial) && CT_SYSCALL(SYS_munmap, trial, limit + CT_PAGE) == 0;
}

static long lock_current(int flags)
{
    int maps = (int)CT_SYSCALL(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return CT_SYSCALL(SYS_mlockall, flags & ~MCL_FUTURE);
    bool is_allowed = may_lock(visit_mappings(maps, 0));
    if (is_allowed)
        visit_mappings(maps, flags);
    CT_SYSCALL(SYS_close, maps);
    return is_allowed ? 0 : -ENOMEM;
}

long ct_lock_all_memory(int flags)
{
    if (!(flags & (MCL_CURRENT | MCL_FUTURE)) || (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)))
        return -EINVAL;
    long result = CT_SYSCALL(SYS_mlock, 0, 0) == -EPERM ? -EPERM : 0;
    if (result == 0 && (flags & MCL_CURRENT))
        result = lock_current(flags);
    if (result != 0)
        return result;
    __atomic_store_n(&future_flags, flags & MCL_FUTURE ? flags : 0, __ATOMIC_RELAXED);
    ct_syscall_is_watched[SYS_brk] = true;
    return 0;
}

void ct_stop_locking_memory(void)
{
    __atomic_store_n(&future_flags, 0, __ATOMIC_RELAXED);
}

bool ct_locks_new_memory(void)
{
    return __atomic_load_n(&future_flags, __ATOMIC_RELAXED);
}

bool ct_lock_new_memory(uint64_t start, uint64_t size)
{
    return !future_flags || lock_range(start, size, future_flags);
}
