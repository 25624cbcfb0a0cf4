/* Runs a command under a seccomp filter that refuses what Linux 4.18 refuses: later system calls, later
 * requests of the old ones, later perf attributes, and layouts of memory that it finds wrong.
 * Usage: old_kernel COMMAND... */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_LATER_CALL = 335,
    ATTR_FLAGS = 29, /* up to `namespaces` */
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define WHEN(call, argument, test, value, action)                                                            \
    LOAD(nr), SKIP_UNLESS(BPF_JEQ, call, 3), LOAD(args[argument]), SKIP_UNLESS(test, value, 1), RETURN(action)
#define INVALID(call, argument, test, value) WHEN(call, argument, test, value, SECCOMP_RET_ERRNO | EINVAL)

static struct sock_filter filter[] = {
    LOAD(nr),
    SKIP_UNLESS(BPF_JGE, FIRST_LATER_CALL, 1),
    RETURN(SECCOMP_RET_ERRNO | ENOSYS),
    SKIP_UNLESS(BPF_JEQ, SYS_perf_event_open, 1),
    RETURN(SECCOMP_RET_USER_NOTIF),
    WHEN(SYS_prctl, 0, BPF_JEQ, PR_SET_MM, SECCOMP_RET_USER_NOTIF),
    WHEN(SYS_prctl, 0, BPF_JEQ, PR_SET_PTRACER, SECCOMP_RET_ALLOW),
    INVALID(SYS_prctl, 0, BPF_JGT, PR_SET_SPECULATION_CTRL),
    INVALID(SYS_madvise, 2, BPF_JGT, 19),       /* MADV_KEEPONFORK */
    INVALID(SYS_mremap, 3, BPF_JGT, 3),         /* MREMAP_MAYMOVE | MREMAP_FIXED */
    INVALID(SYS_memfd_create, 1, BPF_JSET, 24), /* MFD_EXEC | MFD_NOEXEC_SEAL */
    INVALID(SYS_waitid, 0, BPF_JGT, P_PGID),
    INVALID(SYS_arch_prctl, 0, BPF_JGT, 0x2003),                   /* ARCH_MAP_VDSO_64 */
    WHEN(SYS_ptrace, 0, BPF_JGT, 0x420d, SECCOMP_RET_ERRNO | EIO), /* PTRACE_SECCOMP_GET_METADATA */
    RETURN(SECCOMP_RET_ALLOW),
};

static void fetch(const struct seccomp_notif *call, int argument, void *copy, size_t size)
{
    struct iovec here = {copy, size}, there = {(void *)call->data.args[argument], size};
    process_vm_readv((pid_t)call->pid, &here, 1, &there, 1, 0);
}

static int judge_event(const struct seccomp_notif *call)
{
    struct perf_event_attr attr = {0};
    fetch(call, 0, &attr, sizeof attr);
    for (size_t i = PERF_ATTR_SIZE_VER5; i < attr.size && i < sizeof attr; i++)
        if (((char *)&attr)[i])
            return E2BIG;
    uint64_t flags;
    memcpy(&flags, (char *)&attr + offsetof(struct perf_event_attr, read_format) + sizeof flags,
           sizeof flags);
    if (flags >> ATTR_FLAGS || attr.read_format >= 2ULL * PERF_FORMAT_GROUP ||
        attr.sample_type >= 2ULL * PERF_SAMPLE_PHYS_ADDR ||
        (attr.inherit && attr.sample_type & PERF_SAMPLE_READ))
        return EINVAL;
    return attr.type == PERF_TYPE_SOFTWARE && attr.config > PERF_COUNT_SW_BPF_OUTPUT ? ENOENT : 0;
}

static int judge_layout(const struct seccomp_notif *call)
{
    struct prctl_mm_map map = {0};
    fetch(call, 2, &map, sizeof map);
    return map.start_data < map.end_data && map.end_data < map.start_brk ? 0 : EINVAL;
}

static void answer(int listener)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return;
    int failure = call.data.nr == SYS_prctl ? judge_layout(&call) : judge_event(&call);
    struct seccomp_notif_resp reply = {call.id, 0, -failure, failure ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

int main(int argc, char **argv)
{
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int listener =
        (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    if (argc < 2 || listener < 0)
        err(2, "cannot install the filter");
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[1], argv + 1);
        err(2, "%s", argv[1]);
    }
    int status;
    while (waitpid(child, &status, WNOHANG) == 0)
        if (poll(&(struct pollfd){listener, POLLIN}, 1, 10) > 0)
            answer(listener);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
