/* The filter is run for each call that the runtime makes. The call's arguments are not known, so a test of
 * one is followed both ways. */
#include "exact/runtime/process/filter_check.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

enum {
    MOST_STEPS = 4 * BPF_MAXINSNS,
    MOST_OPEN_BRANCHES = 64,
};

/* A test holds this to the sources. */
static const uint16_t OWN_CALLS[] = {
    SYS_access,         SYS_arch_prctl,   SYS_brk,
    SYS_clock_gettime,  SYS_close,        SYS_execve,
    SYS_execveat,       SYS_exit,         SYS_exit_group,
    SYS_faccessat,      SYS_fcntl,        SYS_fgetxattr,
    SYS_fstat,          SYS_futex,        SYS_geteuid,
    SYS_getpid,         SYS_gettid,       SYS_getuid,
    SYS_lseek,          SYS_madvise,      SYS_memfd_create,
    SYS_mincore,        SYS_mlock,        SYS_mlock2,
    SYS_mlockall,       SYS_mmap,         SYS_mprotect,
    SYS_mremap,         SYS_msync,        SYS_munmap,
    SYS_newfstatat,     SYS_open,         SYS_openat,
    SYS_poll,           SYS_prctl,        SYS_pread64,
    SYS_prlimit64,      SYS_pwrite64,     SYS_read,
    SYS_readlink,       SYS_readlinkat,   SYS_rt_sigaction,
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_tgsigqueueinfo,
    SYS_shmat,          SYS_shmctl,       SYS_shmdt,
    SYS_stat,           SYS_uname,        SYS_wait4,
    SYS_write,
};

/* It does without these if they fail. It clones only to change /proc/PID/exe, which it has another way to do,
 * and needs a socket only in a new IPC namespace. */
static const uint16_t OPTIONAL_CALLS[] = {SYS_clone, SYS_socket, SYS_bind, SYS_connect, SYS_recvmsg};

typedef struct {
    uint32_t at;
    uint32_t value; /* the accumulator's */
    bool is_known;
} Path;

static bool is_bearable(uint32_t action, bool may_fail)
{
    action &= SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (action == SECCOMP_RET_ERRNO && may_fail);
}

static bool holds(const struct sock_filter *test, uint32_t value)
{
    switch (BPF_OP(test->code)) {
    case BPF_JEQ:
        return value == test->k;
    case BPF_JGT:
        return value > test->k;
    case BPF_JGE:
        return value >= test->k;
    default:
        return value & test->k;
    }
}

static void load(Path *path, uint32_t field, uint32_t call)
{
    bool is_number = field == offsetof(struct seccomp_data, nr);
    path->is_known = is_number || field == offsetof(struct seccomp_data, arch);
    path->value = is_number ? call : AUDIT_ARCH_X86_64;
}

static bool spares(const struct sock_filter *filter, size_t length, uint32_t call, bool may_fail)
{
    Path paths[MOST_OPEN_BRANCHES];
    paths[0] = (Path){.is_known = true};
    size_t count = 1;
    for (int steps = 0; count > 0; steps++) {
        Path *path = &paths[count - 1];
        if (steps == MOST_STEPS || count == MOST_OPEN_BRANCHES || path->at >= length)
            return false;
        const struct sock_filter *next = &filter[path->at++];
        if (next->code == (BPF_RET | BPF_K) && is_bearable(next->k, may_fail)) {
            count--;
        } else if (next->code == (BPF_LD | BPF_W | BPF_ABS)) {
            load(path, next->k, call);
        } else if (next->code == (BPF_ALU | BPF_AND | BPF_K)) {
            path->value &= next->k;
        } else if (next->code == (BPF_JMP | BPF_JA)) {
            path->at += next->k;
        } else if (BPF_CLASS(next->code) != BPF_JMP || BPF_SRC(next->code) != BPF_K) {
            return false;
        } else if (path->is_known) {
            path->at += holds(next, path->value) ? next->jt : next->jf;
        } else {
            paths[count++] = (Path){path->at + next->jt};
            path->at += next->jf;
        }
    }
    return true;
}

bool ct_filter_spares_runtime(const struct sock_filter *filter, size_t length)
{
    for (size_t i = 0; i < sizeof OWN_CALLS / sizeof OWN_CALLS[0]; i++)
        if (!spares(filter, length, OWN_CALLS[i], false))
            return false;
    for (size_t i = 0; i < sizeof OPTIONAL_CALLS / sizeof OPTIONAL_CALLS[0]; i++)
        if (!spares(filter, length, OPTIONAL_CALLS[i], true))
            return false;
    return true;
}
