#include "exact/runtime/syscalls.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>

#include "exact/runtime/exec.h"
#include "exact/runtime/identity.h"
#include "exact/runtime/regions.h"
#include "exact/runtime/signals.h"
#include "exact/runtime/threads.h"

#define PASS INT64_MIN /* no call gives this */
#define HIGHEST_USER_ADDRESS (1ULL << 47)

enum {
    ENABLE_SHADOW_STACK = 0x5001,
    LOWEST_SPARE_DESCRIPTOR = 3,
};

typedef struct {
    long number;
    uint64_t arguments[6];
} Call;

bool ct_syscall_is_watched[UINT16_MAX + 1];

void ct_syscalls_init(void)
{
    static const uint16_t watched[] = {
        SYS_mmap,       SYS_mprotect,   SYS_pkey_mprotect, SYS_munmap,     SYS_mremap,       SYS_madvise,
        SYS_shmat,      SYS_close,      SYS_close_range,   SYS_dup2,       SYS_dup3,         SYS_fcntl,
        SYS_open,       SYS_openat,     SYS_openat2,       SYS_stat,       SYS_newfstatat,   SYS_statx,
        SYS_readlink,   SYS_readlinkat, SYS_fork,          SYS_vfork,      SYS_clone,        SYS_clone3,
        SYS_execve,     SYS_execveat,   SYS_exit,          SYS_exit_group, SYS_rt_sigaction, SYS_rt_sigreturn,
        SYS_arch_prctl, SYS_prctl,      SYS_rseq,
    };
    for (size_t i = 0; i < sizeof watched / sizeof watched[0]; i++)
        ct_syscall_is_watched[watched[i]] = true;
}

static long make(const Call *call)
{
    return ct_gate_syscall(call->number, call->arguments);
}

static long attach_segment(const Call *call)
{
    long address = make(call);
    struct shmid_ds segment = {0};
    uint64_t flags = call->arguments[2];
    if (!ct_failed(address) && CT_SYSCALL(SYS_shmctl, call->arguments[0], IPC_STAT, &segment) == 0)
        ct_regions_map(address, segment.shm_segsz, flags & SHM_EXEC ? PROT_EXEC : 0, true, -1, 0);
    return address;
}

/* Under the lock, so that no thread translates memory that is going away. */
static long change_memory(Call *call)
{
    uint64_t *a = call->arguments;
    bool protects = call->number == SYS_mprotect || call->number == SYS_pkey_mprotect;
    if ((protects || call->number == SYS_mmap) && (a[2] & PROT_EXEC))
        a[2] |= PROT_READ;
    if (call->number == SYS_shmat)
        return attach_segment(call);
    long result = make(call);
    if (ct_failed(result))
        return result;
    if (protects)
        ct_regions_protect(a[0], a[1], (int)a[2]);
    else if (call->number == SYS_mmap)
        ct_regions_map(result, a[1], (int)a[2], a[3] & MAP_SHARED, a[3] & MAP_ANONYMOUS ? -1 : (int)a[4],
                       a[5]);
    else if (call->number == SYS_mremap)
        ct_regions_move(a[0], a[1], result, a[2]);
    else
        ct_regions_unmap(a[0], a[1]);
    return result;
}

static long memory_call(Call *call)
{
    const uint64_t *a = call->arguments;
    long result = PASS;
    /* Fresh private data touches no region, and may take long to populate. */
    if (call->number == SYS_mmap && !(a[2] & PROT_EXEC) && !(a[3] & (MAP_FIXED | MAP_SHARED)))
        return PASS;
    ct_lock();
    if (call->number != SYS_madvise)
        result = change_memory(call);
    else if (a[2] == MADV_DONTNEED)
        ct_regions_discard(a[0], a[1]);
    ct_unlock();
    return result;
}

static long close_range_around(const Call *call, unsigned kept)
{
    unsigned first = call->arguments[0];
    unsigned last = call->arguments[1];
    if (kept < first || kept > last)
        return PASS;
    long result = first < kept ? CT_SYSCALL(SYS_close_range, first, kept - 1, call->arguments[2]) : 0;
    return result == 0 && kept < last ? CT_SYSCALL(SYS_close_range, kept + 1, last, call->arguments[2])
                                      : result;
}

static void move_shared_file(CtProcessState *process)
{
    ct_lock();
    int old = process->shared_file;
    long moved = -1;
    for (int from = old; moved < 0 && from >= LOWEST_SPARE_DESCRIPTOR; from /= 2)
        moved = CT_SYSCALL(SYS_fcntl, old, F_DUPFD_CLOEXEC, from);
    process->shared_file = (int)moved;
    CT_SYSCALL(SYS_close, old);
    ct_unlock();
}

/* To the program, the shared file's descriptor is not open. */
static long descriptor_call(CtProcessState *process, const Call *call)
{
    if (call->number == SYS_close_range)
        return close_range_around(call, process->shared_file);
    if ((int)call->arguments[0] == process->shared_file)
        return -EBADF;
    if ((call->number == SYS_dup2 || call->number == SYS_dup3) &&
        (int)call->arguments[1] == process->shared_file)
        move_shared_file(process);
    return PASS;
}

static long read_own_link(uint64_t buffer, int size)
{
    size_t length = CT_MIN(strlen(ct_identity_path()), (size_t)size);
    memcpy((void *)buffer, ct_identity_path(), length);
    return (long)length;
}

/* /proc/self/exe leads to the runtime, so the program's path is put in its place. */
static long path_call(Call *call)
{
    long number = call->number;
    uint64_t *path =
        &call->arguments[number == SYS_open || number == SYS_stat || number == SYS_readlink ? 0 : 1];
    if (!ct_identity_is_link(*path))
        return PASS;
    if (number == SYS_readlink || number == SYS_readlinkat) {
        long result = make(call);
        return ct_failed(result) ? result : read_own_link(path[1], (int)path[2]);
    }
    uint64_t flags = number == SYS_newfstatat ? path[2] : number == SYS_statx ? path[1] : 0;
    if (flags & AT_SYMLINK_NOFOLLOW)
        return PASS;
    *path = (uint64_t)ct_identity_path();
    return make(call);
}

static long arch_call(CtContext *context, int request, uint64_t address)
{
    switch (request) {
    case ARCH_SET_GS:
        if (address >= HIGHEST_USER_ADDRESS)
            return -EPERM;
        context->gs_base = address;
        return 0;
    case ARCH_GET_GS:
        return ct_write_program(address, &context->gs_base, sizeof context->gs_base) ? 0 : -EFAULT;
    case ENABLE_SHADOW_STACK:
        return -EINVAL;
    default:
        return PASS;
    }
}

static long rename_thread(CtContext *context, const Call *call)
{
    long result = make(call);
    ct_thread_set_state(context, CT_THREAD_RUNNING);
    return result;
}

static long exec_call(CtContext *context, const Call *call)
{
    const uint64_t *a = call->arguments;
    CtExec exec = call->number == SYS_execve ? (CtExec){AT_FDCWD, a[0], a[1], a[2], 0}
                                             : (CtExec){(int)a[0], a[1], a[2], a[3], (int)a[4]};
    long result = ct_exec(context, &exec);
    return result == 0 ? PASS : result;
}

static long emulate(CtContext *context, Call *call)
{
    const uint64_t *a = call->arguments;
    switch (call->number) {
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_madvise:
    case SYS_shmat:
        return memory_call(call);
    case SYS_close:
    case SYS_close_range:
    case SYS_dup2:
    case SYS_dup3:
    case SYS_fcntl:
        return descriptor_call(context->process, call);
    case SYS_open:
    case SYS_openat:
    case SYS_openat2:
    case SYS_stat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_readlink:
    case SYS_readlinkat:
        return path_call(call);
    case SYS_fork:
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3:
        return ct_thread_clone(context);
    case SYS_execve:
    case SYS_execveat:
        return exec_call(context, call);
    case SYS_exit:
        ct_thread_exit(context);
    case SYS_exit_group:
        ct_thread_set_state(context, CT_THREAD_ENDING);
        return make(call);
    case SYS_rt_sigaction:
        return ct_signal_action(context, a[0], a[1], a[2], a[3]);
    case SYS_rt_sigreturn:
        ct_signal_return(context);
        return PASS;
    case SYS_arch_prctl:
        return arch_call(context, (int)a[0], a[1]);
    case SYS_prctl:
        return (int)a[0] == PR_SET_NAME ? rename_thread(context, call) : PASS;
    case SYS_rseq: /* the kernel knows critical sections by address, and would miss their translations */
        return -ENOSYS;
    default:
        return PASS;
    }
}

bool ct_syscall_emulate(CtContext *context)
{
    uint64_t *r = context->machine.registers;
    Call call = {(int)r[CT_RAX], {r[CT_RDI], r[CT_RSI], r[CT_RDX], r[CT_R10], r[CT_R8], r[CT_R9]}};
    long result = emulate(context, &call);
    if (result == PASS)
        return false;
    r[CT_RAX] = result;
    r[CT_RCX] = context->machine.pc;
    r[CT_R11] = context->machine.flags;
    return true;
}
