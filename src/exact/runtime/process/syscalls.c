#include "exact/runtime/process/syscalls.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/base/watched_calls.h"
#include "exact/runtime/control/resume.h"
#include "exact/runtime/control/signal_actions.h"
#include "exact/runtime/process/calls.h"
#include "exact/runtime/process/exec.h"
#include "exact/runtime/process/executable.h"
#include "exact/runtime/process/seccomp.h"
#include "exact/runtime/process/signals.h"
#include "exact/runtime/process/threads.h"

#define HIGHEST_USER_ADDRESS (1ULL << 47)

enum {
    ENABLE_SHADOW_STACK = 0x5001,
    SYSCALL_LENGTH = 2,
};

void ct_syscalls_init(void)
{
    static const uint16_t watched[] = {
        SYS_mmap,  SYS_mprotect,   SYS_pkey_mprotect, SYS_munmap,       SYS_mremap,     SYS_madvise,
        SYS_shmat, SYS_mlockall,   SYS_munlockall,    SYS_setuid,       SYS_setreuid,   SYS_setresuid,
        SYS_fork,  SYS_vfork,      SYS_clone,         SYS_clone3,       SYS_execve,     SYS_execveat,
        SYS_exit,  SYS_exit_group, SYS_rt_sigaction,  SYS_rt_sigreturn, SYS_arch_prctl, SYS_prctl,
        SYS_rseq,  SYS_seccomp,    SYS_ptrace,        SYS_open,         SYS_openat,
    };
    static const uint16_t with_path[] = {SYS_openat2, SYS_stat,     SYS_newfstatat,
                                         SYS_statx,   SYS_readlink, SYS_readlinkat};
    for (size_t i = 0; i < sizeof watched / sizeof watched[0]; i++)
        ct_syscall_is_watched[watched[i]] = true;
    for (size_t i = 0; i < sizeof with_path / sizeof with_path[0]; i++)
        ct_syscall_is_watched[with_path[i]] = ct_executable_is_emulated();
    /* A thread may never come back from these, so its trace is replayed first. */
    static const uint16_t final[] = {SYS_futex, SYS_nanosleep, SYS_clock_nanosleep,
                                     SYS_pause, SYS_kill,      SYS_tgkill};
    for (size_t i = 0; i < sizeof final / sizeof final[0]; i++)
        ct_syscall_is_watched[final[i]] |= ct_control()->caches.is_on;
}

static long user_call(const CtSystemCall *call)
{
    uint32_t user = call->arguments[call->number == SYS_setuid ? 0 : 1];
    if (user != 0 && user != UINT32_MAX && CT_SYSCALL(SYS_geteuid) == 0) {
        ct_lock();
        ct_pool_admit(user);
        ct_unlock();
    }
    return CT_CALL_PASS;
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
        return CT_CALL_PASS;
    }
}

static long rename_thread(CtContext *context, const CtSystemCall *call)
{
    long result = ct_call_make(call);
    ct_thread_set_state(context, CT_THREAD_RUNNING);
    return result;
}

static long seccomp_call(CtContext *context, CtSystemCall *call)
{
    bool is_prctl = call->number == SYS_prctl;
    uint32_t mode = call->arguments[is_prctl];
    if (mode == (is_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER))
        return ct_seccomp_install(context, call->number, call->arguments);
    /* libseccomp probes for the call with flags that make it fail. */
    if (is_prctl ? mode != SECCOMP_MODE_STRICT : mode != SECCOMP_SET_MODE_STRICT || call->arguments[1])
        return CT_CALL_PASS;
    context->machine.pc -= SYSCALL_LENGTH;
    ct_give_up(context, CT_OBSTACLE_STRICT_SECCOMP);
}

static long ptrace_call(CtContext *context, const CtSystemCall *call)
{
    if (call->arguments[0] != PTRACE_TRACEME)
        return CT_CALL_PASS;
    long result = ct_call_make(call);
    if (result == 0)
        context->process->exec_obstacle = CT_OBSTACLE_TRACED;
    return result;
}

static long exec_call(CtContext *context, const CtSystemCall *call)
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
        return CT_CALL_PASS;
    return ct_exec_natively(&(CtExec){AT_FDCWD, (uint64_t)path, exec.arguments, exec.environment},
                            context->mask);
}

static long emulate(CtContext *context, CtSystemCall *call)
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
        return ct_call_memory(call);
    case SYS_mlockall:
    case SYS_munlockall:
        return ct_call_locking(call);
    case SYS_setuid:
    case SYS_setreuid:
    case SYS_setresuid:
        return user_call(call);
    case SYS_open:
    case SYS_openat:
        return ct_call_open(call);
    case SYS_write:
    case SYS_pwrite64:
        return ct_call_write(call);
    case SYS_openat2:
    case SYS_stat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_readlink:
    case SYS_readlinkat:
        return ct_call_path(call);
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
        ct_thread_end_process(context);
        return ct_call_make(call);
    case SYS_rt_sigaction:
        return ct_signal_action(context, a[0], a[1], a[2], a[3]);
    case SYS_rt_sigreturn:
        ct_signal_return(context);
        return CT_CALL_PASS;
    case SYS_arch_prctl:
        return arch_call(context, (int)a[0], a[1]);
    case SYS_seccomp:
        return seccomp_call(context, call);
    case SYS_ptrace:
        return ptrace_call(context, call);
    case SYS_prctl:
        if ((int)a[0] == PR_SET_SECCOMP)
            return seccomp_call(context, call);
        return (int)a[0] == PR_SET_NAME ? rename_thread(context, call) : CT_CALL_PASS;
    case SYS_rseq: /* the kernel knows critical sections by address, and would miss their translations */
        return -ENOSYS;
    default:
        return CT_CALL_PASS;
    }
}

bool ct_syscall_emulate(CtContext *context)
{
    uint64_t *r = context->machine.registers;
    CtSystemCall call = {(int)r[CT_RAX], {r[CT_RDI], r[CT_RSI], r[CT_RDX], r[CT_R10], r[CT_R8], r[CT_R9]}};
    long result = emulate(context, &call);
    if (result == CT_CALL_PASS)
        return false;
    r[CT_RAX] = result;
    r[CT_RCX] = context->machine.pc;
    r[CT_R11] = context->machine.flags;
    return true;
}
