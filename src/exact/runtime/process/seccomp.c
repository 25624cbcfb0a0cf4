#include "exact/runtime/process/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "exact/runtime/process/filter_check.h"

enum {
    SITE_COUNT = 4,
    SITE_LENGTH = 5,
    PRELUDE_LENGTH = SITE_COUNT * SITE_LENGTH + 1,
    ADDRESS = offsetof(struct seccomp_data, instruction_pointer),
};

/* `site` is the address after a `syscall` instruction. */
static struct sock_filter *allow(struct sock_filter *out, const char *site)
{
    *out++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS);
    *out++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(uint64_t)site, 0, 3);
    *out++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, ADDRESS + sizeof(uint32_t));
    *out++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint64_t)site >> 32, 0, 1);
    *out++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return out;
}

static bool write_filter(struct sock_filter *out, const struct sock_fprog *given)
{
    out = allow(out, ct_syscall_made);
    out = allow(out, ct_gate_entered);
    out = allow(out, ct_gate_leaving);
    out = allow(out, ct_gate_signal_blocked);
    *out++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_IMM, 0); /* as a filter starts */
    for (size_t i = 0; i < given->len; i++)
        if (!ct_read_program(out + i, (uint64_t)(given->filter + i), sizeof *out))
            return false;
    return true;
}

/* A filter that cannot be read goes to the kernel as it is, for the proper error. */
long ct_seccomp_install(CtContext *context, long number, uint64_t arguments[6])
{
    size_t size = BPF_MAXINSNS * sizeof(struct sock_filter);
    struct sock_fprog given, extended = {0, ct_reserve(size)};
    if (!extended.filter)
        return -ENOMEM;
    if (ct_read_program(&given, arguments[2], sizeof given) && given.len > 0 &&
        given.len <= BPF_MAXINSNS - PRELUDE_LENGTH && write_filter(extended.filter, &given)) {
        extended.len = PRELUDE_LENGTH + given.len;
        arguments[2] = (uint64_t)&extended;
    }
    long result = ct_gate_syscall(number, arguments);
    if (result >= 0 &&
        !(extended.len && ct_filter_spares_runtime(extended.filter + PRELUDE_LENGTH, given.len)))
        context->process->exec_obstacle = CT_OBSTACLE_FILTERED;
    CT_SYSCALL(SYS_munmap, extended.filter, size);
    return result;
}
