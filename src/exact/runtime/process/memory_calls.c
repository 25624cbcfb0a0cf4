#include <linux/mman.h>
#include <sys/shm.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/process/calls.h"
#include "exact/runtime/process/data_claims.h"
#include "exact/runtime/process/locking.h"

static long attach_segment(const CtSystemCall *call)
{
    long address = ct_call_make(call);
    struct shmid_ds segment = {0};
    uint64_t flags = call->arguments[2];
    if (ct_failed(address) || CT_SYSCALL(SYS_shmctl, call->arguments[0], IPC_STAT, &segment) != 0)
        return address;
    if (!ct_lock_new_memory(address, segment.shm_segsz)) {
        CT_SYSCALL(SYS_shmdt, address);
        return -EAGAIN;
    }
    ct_mappings_map(address, segment.shm_segsz, flags & SHM_EXEC ? PROT_EXEC : 0, true, -1, 0);
    return address;
}

static long move_break(const CtSystemCall *call)
{
    uint64_t old = CT_SYSCALL(SYS_brk, 0);
    uint64_t new = ct_call_make(call);
    uint64_t fresh = CT_ALIGN(old, CT_PAGE);
    return new <= fresh || ct_lock_new_memory(fresh, new - fresh) ? (long)new : CT_SYSCALL(SYS_brk, old);
}

/* Under the lock, so that no thread translates memory that is going away. */
static long change_memory(CtSystemCall *call)
{
    uint64_t *a = call->arguments;
    bool protects = call->number == SYS_mprotect || call->number == SYS_pkey_mprotect;
    if ((protects || call->number == SYS_mmap) && (a[2] & PROT_EXEC))
        a[2] |= PROT_READ;
    if (call->number == SYS_shmat)
        return attach_segment(call);
    if (call->number == SYS_brk)
        return move_break(call);
    long result = ct_call_make(call);
    if (ct_failed(result))
        return result;
    if (call->number == SYS_mmap && !ct_lock_new_memory(result, a[1])) {
        CT_SYSCALL(SYS_munmap, result, a[1]);
        ct_mappings_unmap(result, a[1]);
        return -EAGAIN;
    }
    if (protects)
        ct_mappings_protect(a[0], a[1], (int)a[2]);
    else if (call->number == SYS_mmap)
        ct_mappings_map(result, a[1], (int)a[2], a[3] & MAP_SHARED, a[3] & MAP_ANONYMOUS ? -1 : (int)a[4],
                        a[5]);
    else if (call->number == SYS_mremap)
        ct_mappings_move(a[0], a[1], result, a[2]);
    else
        ct_mappings_unmap(a[0], a[1]);
    if (call->number == SYS_mmap)
        ct_claim_mapping(result, a[1], (int)a[3], a[3] & MAP_ANONYMOUS ? -1 : (int)a[4], a[5]);
    else if (call->number == SYS_munmap)
        ct_claim_nothing(a[0], a[1]);
    return result;
}

long ct_call_memory(CtSystemCall *call)
{
    const uint64_t *a = call->arguments;
    long result = CT_CALL_PASS;
    /* Fresh private data touches no mapping that is tracked, and may take long to populate. */
    uint64_t tracked = MAP_FIXED | MAP_SHARED | (ct_control()->caches.is_on ? MAP_STACK : 0);
    if (call->number == SYS_mmap && !(a[2] & PROT_EXEC) && !(a[3] & tracked) && !ct_locks_new_memory())
        return CT_CALL_PASS;
    ct_lock();
    if (call->number != SYS_madvise)
        result = change_memory(call);
    else if (a[2] == MADV_DONTNEED)
        ct_mappings_discard(a[0], a[1]);
    ct_unlock();
    return result;
}

long ct_call_locking(const CtSystemCall *call)
{
    ct_lock();
    long result = call->number == SYS_mlockall ? ct_lock_all_memory((int)call->arguments[0]) : CT_CALL_PASS;
    if (call->number == SYS_munlockall)
        ct_stop_locking_memory();
    ct_unlock();
    return result;
}
