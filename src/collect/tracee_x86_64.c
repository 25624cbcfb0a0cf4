/* To a system call, a ptrace stop looks like a signal. Most calls restart by themselves, and two kinds do
 * not.
 *
 * Some, such as epoll_wait, fail with EINTR. That is changed to the kernel's own code for "restart unless a
 * handler runs", which it acts on after the stop.
 *
 * Others, such as a large write to a pipe, return the part that they have done. The rest has to be asked for,
 * the two counts added and the arguments put back. If the recorder did that, killing it in between would
 * leave the program with a wrong count. So the thread does it alone, in a few instructions that are put in
 * the padding at the end of its vdso, from a Detour on its stack. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "collect/detour.h"
#include "collect/registers.h"
#include "collect/task.h"
#include "collect/tracee.h"

enum {
    /* The kernel's private errors, from its linux/errno.h. */
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
    KMSG_MINOR = 11, /* the memory device that gives a record at a time */
    RED_ZONE = 128,
};

typedef struct user_regs_struct Registers;

typedef struct {
    CtDetour saved;
    struct msghdr message;
    struct iovec pieces[];
} Detour;

long ct_tracee_call(const CtTracee *tracee)
{
    return MAX(-1, (long)tracee->registers.orig_rax);
}

static bool poke(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (ptrace(PTRACE_POKEDATA, tid, address + at, word) != 0)
            return false;
    }
    return true;
}

static bool install_stub(const CtTracee *tracee)
{
    static const uint8_t padding[CT_STUB_SIZE];
    uint8_t there[CT_STUB_SIZE];
    uint64_t address = tracee->vdso - CT_STUB_SIZE;
    if (!tracee->vdso || !ct_tracee_peek(tracee->tid, address, there, sizeof there))
        return false;
    return memcmp(there, CT_STUB, CT_STUB_SIZE) == 0 ||
           (memcmp(there, padding, CT_STUB_SIZE) == 0 && poke(tracee->tid, address, CT_STUB, CT_STUB_SIZE));
}

/* If the thread is in the stub's call, makes the registers what the stub would. */
static void leave_detour(CtTracee *tracee)
{
    Registers *registers = &tracee->registers;
    CtDetour detour;
    if (registers->rip != tracee->vdso - CT_STUB_SIZE + CT_STUB_CALLED ||
        !ct_tracee_peek(tracee->tid, registers->rsp, &detour, sizeof detour))
        return;
    registers->rax = ct_detour_result(&detour, CT_STUB_CALLED, (int64_t)registers->rax);
    registers->rdi = detour.rdi;
    registers->rsi = detour.rsi;
    registers->rdx = detour.rdx;
    registers->rip = detour.rip;
    registers->rsp = detour.rsp;
}

static bool stat_descriptor(const CtTracee *tracee, struct stat *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tracee->tid, (int)tracee->registers.rdi);
    return stat(path, file) == 0;
}

/* Whether the call goes on to its full length unless a signal comes. Files on disk take no notice of one. */
static bool stops_for_signals(const CtTracee *tracee)
{
    struct stat file;
    switch (tracee->registers.orig_rax) {
    case SYS_write:
    case SYS_writev:
        return stat_descriptor(tracee, &file) && !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode);
    case SYS_read: /* of /dev/zero or /dev/urandom */
        return stat_descriptor(tracee, &file) && S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
               minor(file.st_rdev) != KMSG_MINOR;
    default:
        return true;
    }
}

/* A call that may not wait was short for lack of room. Go makes only those, on stacks too small for a Detour.
 */
static bool may_wait(const CtTracee *tracee)
{
    const Registers *call = &tracee->registers;
    if (call->orig_rax == SYS_getrandom || call->orig_rax == SYS_read)
        return true;
    uint64_t flags = call->orig_rax == SYS_sendmsg                                    ? call->rdx
                     : call->orig_rax == SYS_sendto || call->orig_rax == SYS_recvfrom ? call->r10
                                                                                      : 0;
    g_autofree char *name = g_strdup_printf("fdinfo/%d", (int)call->rdi);
    char text[CT_TASK_TEXT_SIZE];
    const char *mode = ct_task_read(tracee->tid, 0, name, text) ? strstr(text, "flags:") : NULL;
    return !(flags & MSG_DONTWAIT) && mode &&
           !(g_ascii_strtoull(mode + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool is_stream_to_fill(const CtTracee *tracee)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tracee->tid, (int)tracee->registers.rdi);
    char protocol[sizeof "UNIX-STREAM"] = "";
    return (tracee->registers.r10 & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           getxattr(path, "system.sockprotoname", protocol, sizeof protocol) > 0 &&
           (g_str_has_prefix(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM"));
}

/* Drops the first `done` bytes, and returns how many pieces are left. */
static size_t skip_pieces(struct iovec *pieces, size_t count, uint64_t done)
{
    size_t first = 0;
    for (; first < count && pieces[first].iov_len <= done; first++)
        done -= pieces[first].iov_len;
    if (first == count)
        return 0;
    pieces[first] = (struct iovec){(char *)pieces[first].iov_base + done, pieces[first].iov_len - done};
    memmove(pieces, pieces + first, (count - first) * sizeof *pieces);
    return count - first;
}

/* The call's buffers. False if it is not one that can be done in parts. */
static bool find_pieces(const CtTracee *tracee, struct msghdr *message)
{
    const Registers *call = &tracee->registers;
    switch (call->orig_rax) {
    case SYS_writev:
        *message = (struct msghdr){.msg_iov = (void *)call->rsi, .msg_iovlen = call->rdx};
        return call->rdx <= IOV_MAX;
    case SYS_sendmsg:
        return ct_tracee_peek(tracee->tid, call->rsi, message, sizeof *message) &&
               message->msg_iovlen <= IOV_MAX;
    case SYS_recvfrom:
        return call->rax < call->rdx && is_stream_to_fill(tracee);
    case SYS_getrandom:
        return call->rax < call->rsi;
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
        return call->rax < call->rdx;
    default:
        return false;
    }
}

/* Sets the arguments for what is left, given that `detour` will be at the stack pointer. False if nothing is.
 */
static bool ask_for_rest(pid_t tid, Detour *detour, Registers *call)
{
    struct msghdr *message = &detour->message;
    if (call->orig_rax == SYS_getrandom) {
        call->rdi += detour->saved.done;
        call->rsi -= detour->saved.done;
        return true;
    }
    if (!message->msg_iov) {
        call->rsi += detour->saved.done;
        call->rdx -= detour->saved.done;
        return true;
    }
    if (!ct_tracee_peek(tid, (uintptr_t)message->msg_iov, detour->pieces,
                        message->msg_iovlen * sizeof(struct iovec)))
        return false;
    message->msg_iovlen = skip_pieces(detour->pieces, message->msg_iovlen, detour->saved.done);
    message->msg_iov = (void *)(call->rsp + offsetof(Detour, pieces));
    message->msg_controllen = 0; /* it went with the first part */
    call->rsi =
        call->rsp + (call->orig_rax == SYS_writev ? offsetof(Detour, pieces) : offsetof(Detour, message));
    if (call->orig_rax == SYS_writev)
        call->rdx = message->msg_iovlen;
    return message->msg_iovlen > 0;
}

/* `in_use` is the thread's real stack pointer: a Detour there must stay whole until the registers change. */
static void finish_transfer(const CtTracee *tracee, uint64_t in_use)
{
    struct msghdr message = {0};
    if (!find_pieces(tracee, &message) || !stops_for_signals(tracee) || !may_wait(tracee))
        return;
    Registers call = tracee->registers;
    size_t size = sizeof(Detour) + message.msg_iovlen * sizeof(struct iovec);
    g_autofree Detour *detour = g_malloc0(size);
    *detour = (Detour){{call.rax, call.rdi, call.rsi, call.rdx, call.rip, call.rsp}, message};
    call.rsp -= RED_ZONE + size;
    if (call.rsp == in_use)
        call.rsp -= size;
    call.rip = tracee->vdso - CT_STUB_SIZE;
    call.rax = call.orig_rax;
    bool has_rest = ask_for_rest(tracee->tid, detour, &call);
    call.orig_rax = -1; /* or a second stop, before the thread has run, would take its number for a result */
    if (has_rest && !ct_tracee_has_signal_to_handle(tracee) && install_stub(tracee) &&
        poke(tracee->tid, call.rsp, detour, size))
        ct_tracee_write_registers(tracee->tid, &call);
}

bool ct_tracee_mend_call(CtTracee *tracee)
{
    Registers *registers = &tracee->registers;
    long result = (long)registers->rax;
    if (ct_tracee_call(tracee) < 0)
        return false;
    if (result == -EINTR && registers->orig_rax != SYS_close) { /* which has closed it all the same */
        registers->rax = result = -RESTART_UNLESS_HANDLED;
        ct_tracee_write_registers(tracee->tid, registers);
    }
    uint64_t stack_pointer = registers->rsp;
    leave_detour(tracee);
    if (result > 0)
        finish_transfer(tracee, stack_pointer);
    return -result >= RESTART_FIRST && -result <= RESTART_LAST;
}

uint64_t ct_tracee_describe(const CtTracee *tracee, uint64_t values[CT_RAW_REGISTER_COUNT],
                            CtRecordSample *sample)
{
    const Registers *r = &tracee->registers;
    const uint64_t in_order[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip,
                                 r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    sample->address = r->rip;
    sample->register_abi = PERF_SAMPLE_REGS_ABI_64;
    sample->register_mask = ct_registers_mask(CT_ARCH_X86_64, true);
    sample->registers = memcpy(values, in_order, sizeof in_order);
    return r->rsp;
}
