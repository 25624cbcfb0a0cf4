#include "exact/runtime/syscalls.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/shm.h>

#include "exact/runtime/dispatch.h"
#include "exact/runtime/exec.h"
#include "exact/runtime/executable.h"
#include "exact/runtime/locking.h"
#include "exact/runtime/pool.h"
#include "exact/runtime/regions.h"
#include "exact/runtime/seccomp.h"
#include "exact/runtime/signals.h"
#include "exact/runtime/threads.h"

#define PASS INT64_MIN /* no call gives this */
#define HIGHEST_USER_ADDRESS (1ULL << 47)

enum {
    ENABLE_SHADOW_STACK = 0x5001,
    SYSCALL_LENGTH = 2,
};

typedef struct {
    long number;
    uint64_t arguments[6];
} Call;

bool ct_syscall_is_watched[UINT16_MAX + 1];

void ct_syscalls_init(void)
{
    static const uint16_t watched[] = {
        SYS_mmap,  SYS_mprotect,   SYS_pkey_mprotect, SYS_munmap,       SYS_mremap,     SYS_madvise,
        SYS_shmat, SYS_mlockall,   SYS_munlockall,    SYS_setuid,       SYS_setreuid,   SYS_setresuid,
        SYS_fork,  SYS_vfork,      SYS_clone,         SYS_clone3,       SYS_execve,     SYS_execveat,
        SYS_exit,  SYS_exit_group, SYS_rt_sigaction,  SYS_rt_sigreturn, SYS_arch_prctl, SYS_prctl,
        SYS_rseq,  SYS_seccomp,    SYS_ptrace,
    };
    static const uint16_t with_path[] = {SYS_open,       SYS_openat, SYS_openat2,  SYS_stat,
                                         SYS_newfstatat, SYS_statx,  SYS_readlink, SYS_readlinkat};
    for (size_t i = 0; i < sizeof watched / sizeof watched[0]; i++)
        ct_syscall_is_watched[watched[i]] = true;
    for (size_t i = 0; i < sizeof with_path / sizeof with_path[0]; i++)
        ct_syscall_is_watched[with_path[i]] = ct_executable_is_emulated();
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
    if (ct_failed(address) || CT_SYSCALL(SYS_shmctl, call->arguments[0], IPC_STAT, &segment) != 0)
        return address;
    if (!ct_lock_new_memory(address, segment.shm_segsz)) {
        CT_SYSCALL(SYS_shmdt, address);
        return -EAGAIN;
    }
    ct_regions_map(address, segment.shm_segsz, flags & SHM_EXEC ? PROT_EXEC : 0, true, -1, 0);
    return address;
}

static long move_break(const Call *call)
{
    uint64_t old = CT_SYSCALL(SYS_brk, 0);
    uint64_t new = make(call);
    uint64_t fresh = CT_ALIGN(old, CT_PAGE);
    return new <= fresh || ct_lock_new_memory(fresh, new - fresh) ? (long)new : CT_SYSCALL(SYS_brk, old);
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
    if (call->number == SYS_brk)
        return move_break(call);
    long result = make(call);
    if (ct_failed(result))
        return result;
    if (call->number == SYS_mmap && !ct_lock_new_memory(result, a[1])) {
        CT_SYSCALL(SYS_munmap, result, a[1]);
        ct_regions_unmap(result, a[1]);
        return -EAGAIN;
    }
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
    if (call->number == SYS_mmap && !(a[2] & PROT_EXEC) && !(a[3] & (MAP_FIXED | MAP_SHARED)) &&
        !ct_locks_new_memory())
        return PASS;
    ct_lock();
    if (call->number != SYS_madvise)
        result = change_memory(call);
    else if (a[2] == MADV_DONTNEED)
        ct_regions_discard(a[0], a[1]);
    ct_unlock();
    return result;
}

static long locking_call(const Call *call)
{
    ct_lock();
    long result = call->number == SYS_mlockall ? ct_lock_all_memory((int)call->arguments[0]) : PASS;
    if (call->number == SYS_munlockall)
        ct_stop_locking_memory();
    ct_unlock();
    return result;
}

static long user_call(const Call *call)
{
    uint32_t user = call->arguments[call->number == SYS_setuid ? 0 : 1];
    if (user != 0 && user != UINT32_MAX && CT_SYSCALL(SYS_geteuid) == 0)
        ct_pool_admit(user);
    return PASS;
}

static bool follows_link(const Call *call)
{
    const uint64_t *a = call->arguments;
    uint64_t flags = 0;
    switch (call->number) {
    case SYS_open:
        return !(a[1] & O_NOFOLLOW);
    case SYS_openat:
        return !(a[2] & O_NOFOLLOW);
    case SYS_openat2:
        return ct_read_program(&flags, a[2], sizeof flags) && !(flags & O_NOFOLLOW);
    case SYS_newfstatat:
        return !(a[3] & AT_SYMLINK_NOFOLLOW);
    case SYS_statx:
        return !(a[2] & AT_SYMLINK_NOFOLLOW);
    default:
        return call->number == SYS_stat;
    }
}

/* Where /proc/PID/exe leads to the runtime, a path to the program is put in its place. */
static long path_call(Call *call)
{
    long number = call->number;
    bool has_directory = number != SYS_open && number != SYS_stat && number != SYS_readlink;
    int directory = has_directory ? (int)call->arguments[0] : AT_FDCWD;
    uint64_t *path = &call->arguments[has_directory];
    char replacement[CT_PATH_SIZE];
    if (number == SYS_readlink || number == SYS_readlinkat
            ? !ct_executable_link(directory, *path, replacement)
            : !follows_link(call) || !ct_executable_path(directory, *path, replacement))
        return PASS;
    *path = (uint64_t)replacement;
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

static long seccomp_call(CtContext *context, Call *call)
{
    bool is_prctl = call->number == SYS_prctl;
    uint32_t mode = call->arguments[is_prctl];
    if (mode == (is_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER))
        return ct_seccomp_install(context, call->number, call->arguments);
    /* libseccomp probes for the call with flags that make it fail. */
    if (is_prctl ? mode != SECCOMP_MODE_STRICT : mode != SECCOMP_SET_MODE_STRICT || call->arguments[1])
        return PASS;
    context->machine.pc -= SYSCALL_LENGTH;
    ct_give_up(context, CT_OBSTACLE_STRICT_SECCOMP);
}

static long ptrace_call(CtContext *context, const Call *call)
{
    if (call->arguments[0] != PTRACE_TRACEME)
        return PASS;
    long result = make(call);
    if (result == 0)
        context->process->exec_obstacle = CT_OBSTACLE_TRACED;
    return result;
}

static long exec_call(CtContext *context, const Call *call)
{
    const uint64_t *a = call->arguments;
    CtExec exec = call->number == SYS_execve ? (CtExec){AT_FDCWD, a[0], a[1], a[2], 0}
                                             : (CtExec){(int)a[0], a[1], a[2], a[3], (int)a[4]};
    long result = ct_exec(context, &exec);
    if (result != 0)
        return result;
    /* The kernel would take an exe link to the runtime, without a handover. */
    char path[CT_PATH_SIZE];
    if (!ct_executable_path(exec.directory, exec.path, path))
        return PASS;
    return ct_exec_natively(&(CtExec){AT_FDCWD, (uint64_t)path, exec.arguments, exec.environment},
                            context->mask);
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
    case SYS_brk:
        return memory_call(call);
    case SYS_mlockall:
    case SYS_munlockall:
        return locking_call(call);
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
        return user_call(call);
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
    case SYS_seccomp:
        return seccomp_call(context, call);
    case SYS_ptrace:
        return ptrace_call(context, call);
    case SYS_prctl:
        if ((int)a[0] == PR_SET_SECCOMP)
            return seccomp_call(context, call);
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
