#include "collect/ptrace/waits.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/ptrace/tracee.h"

enum {
    CONTENDED_MUTEX = 2, /* the value that a C library waits on */
    FUTEX_LOCK_PI_2 = 13,
};

static const CtWait SLEEP = {CT_STATE_SLEEP};
static const CtWait AWAITS_SIGNAL = {CT_STATE_SLEEP, true};
static const CtWait LOCK = {CT_STATE_LOCK};
static const CtWait AWAITS_THREAD = {CT_STATE_LOCK, true};
static const CtWait IO = {CT_STATE_IO};
static const CtWait AWAITS_INPUT = {CT_STATE_IO, true};

static CtWait futex_wait(const CtCall *call)
{
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    bool is_mutex = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_2 ||
                    (command == FUTEX_WAIT && (uint32_t)call->arguments[2] == CONTENDED_MUTEX);
    return is_mutex ? LOCK : AWAITS_THREAD;
}

/* Has no state for a call that does not tell. */
static CtWait by_call(const CtCall *call)
{
    switch (call->number) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return SLEEP;
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return AWAITS_SIGNAL;
    case SYS_futex:
        return futex_wait(call);
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
    case SYS_fcntl:
        return LOCK;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return (uint32_t)call->arguments[1] ? AWAITS_INPUT : SLEEP;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return (uint32_t)call->arguments[0] ? AWAITS_INPUT : SLEEP;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_accept:
    case SYS_accept4:
        return AWAITS_INPUT;
#ifdef SYS_open
    case SYS_open:
#endif
    case SYS_openat:
    case SYS_close:
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    case SYS_ioctl:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_getdents64:
        return IO;
#ifdef SYS_vfork
    case SYS_vfork:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_mmap: /* these wait for the lock of the address space */
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_brk:
        return (CtWait){CT_STATE_OTHER};
    default:
        return (CtWait){0};
    }
}

/* By the kernel's function that it sleeps in. A call that was restarted after a stop has lost its number. */
static CtWait by_channel(pid_t pid, pid_t tid)
{
    const struct {
        const char *part;
        CtWait wait;
    } channels[] = {
        {"nanosleep", SLEEP},
        {"sigsuspend", AWAITS_SIGNAL},
        {"sigtimedwait", AWAITS_SIGNAL},
        {"pause", AWAITS_SIGNAL},
        {"futex", LOCK},
        {"poll", AWAITS_INPUT},
        {"select", AWAITS_INPUT},
        {"pipe", IO},
        {"unix_", IO},
        {"sk_", IO},
        {"wait_woken", IO},
    };
    char text[CT_TASK_TEXT_SIZE];
    bool is_read = ct_task_read(pid, tid, "wchan", text);
    for (size_t i = 0; is_read && i < G_N_ELEMENTS(channels); i++)
        if (strstr(text, channels[i].part))
            return channels[i].wait;
    return (CtWait){CT_STATE_OTHER};
}

/* The recorder's own stops are no waits of the program's, and it may have let go by now. */
static bool is_under_debugger(pid_t tid)
{
    pid_t tracer = ct_process_status(tid, "TracerPid");
    return tracer > 0 && ct_process_status(tracer, "Tgid") != getpid();
}

static CtWait by_state(pid_t pid, pid_t tid)
{
    CtTaskStat stat;
    if (!ct_task_stat(pid, tid, &stat) || stat.state == 'Z' || stat.state == 'X')
        return (CtWait){.has_exited = true};
    if (stat.state == 'R' || (stat.state == 't' && !is_under_debugger(tid)))
        return (CtWait){0};
    if (stat.state == 'D') /* mostly for a disk or a file server, as in a page fault */
        return IO;
    return stat.state == 'S' ? by_channel(pid, tid) : (CtWait){CT_STATE_OTHER};
}

/* The text is "running", or the call's number, its arguments unless that is -1, and the two registers. */
CtWait ct_wait_of(pid_t pid, pid_t tid, const char *call)
{
    if (!call)
        return by_state(pid, tid);
    if (g_str_has_prefix(call, "running"))
        return (CtWait){0};
    char *at;
    CtCall made = {g_ascii_strtoll(call, &at, 10)};
    for (int i = 0; made.number >= 0 && i < CT_CALL_ARGUMENTS; i++)
        made.arguments[i] = g_ascii_strtoull(at, &at, 16);
    uint64_t stack_pointer = g_ascii_strtoull(at, &at, 16);
    bool is_64_bit = stack_pointer > UINT32_MAX; /* the others number their calls differently */
    CtWait wait = is_64_bit ? by_call(&made) : (CtWait){0};
    if (!wait.state)
        wait = by_state(pid, tid);
    wait.stack_pointer = stack_pointer;
    wait.pc = g_ascii_strtoull(at, NULL, 16);
    return wait;
}
