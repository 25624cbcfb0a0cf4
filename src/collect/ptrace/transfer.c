/* Asking for the rest is right only where the call goes on to its full length unless a signal comes. Anywhere
 * else it could wait for ever, so each call has a test for that. */
#include "collect/ptrace/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "collect/os/task.h"

enum {
    NONE = -1,
    KMSG_MINOR = 11, /* the memory device that gives a record at a time */
    SPLICE_FLAGS = 5,
};

typedef enum {
    COUNT,   /* the kernel keeps the position */
    BUFFER,  /* the argument before the length is an address */
    VECTOR,  /* or an array of struct iovec */
    MESSAGE, /* the second argument is a struct msghdr */
} Form;

/* A descriptor that a call names, and the call's MSG_ flags. */
typedef struct {
    pid_t tid;
    int fd;
    uint64_t flags;
} Channel;

typedef struct {
    long number;
    bool (*goes_to_end)(Channel channel); /* or NULL if it always does */
    Form form;
    int fd, length, flags; /* which arguments those are */
} Transfer;

static char *channel_path(Channel channel)
{
    return g_strdup_printf("/proc/%d/fd/%d", channel.tid, channel.fd);
}

/* Zeros on failure. */
static struct stat stat_channel(Channel channel)
{
    g_autofree char *path = channel_path(channel);
    struct stat file;
    return stat(path, &file) == 0 ? file : (struct stat){0};
}

/* A call that may not wait was short for lack of room. Go makes those on stacks too small for a long vector.
 */
static bool may_wait(Channel channel)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", channel.fd);
    char text[CT_TASK_TEXT_SIZE];
    const char *mode = ct_task_read(channel.tid, 0, name, text) ? strstr(text, "flags:") : NULL;
    return !(channel.flags & MSG_DONTWAIT) && mode &&
           !(g_ascii_strtoull(mode + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* A plain write to a file takes no notice of signals. */
static bool is_waiting_stream(Channel channel)
{
    mode_t mode = stat_channel(channel).st_mode;
    return (S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode)) && may_wait(channel);
}

/* Such as /dev/zero or /dev/urandom. */
static bool is_endless_device(Channel channel)
{
    struct stat file = stat_channel(channel);
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR && minor(file.st_rdev) != KMSG_MINOR;
}

static bool fills_buffer(Channel channel)
{
    g_autofree char *path = channel_path(channel);
    char protocol[sizeof "UNIX-STREAM"] = "";
    if ((channel.flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
        return false;
    if (getxattr(path, "system.sockprotoname", protocol, sizeof protocol) <= 0)
        return false;
    bool is_stream = g_str_has_prefix(protocol, "TCP") || g_str_equal(protocol, "UNIX-STREAM");
    return is_stream && may_wait(channel);
}

/* A splice into a pipe ends when the pipe is full. */
static bool takes_whole_splice(Channel channel)
{
    mode_t mode = stat_channel(channel).st_mode;
    return S_ISREG(mode) || (!S_ISFIFO(mode) && may_wait(channel));
}

static const Transfer TRANSFERS[] = {
    {SYS_write, is_waiting_stream, BUFFER, 0, 2, NONE},
    {SYS_writev, is_waiting_stream, VECTOR, 0, 2, NONE},
    {SYS_pwritev2, is_waiting_stream, VECTOR, 0, 2, NONE},
    {SYS_sendto, may_wait, BUFFER, 0, 2, 3},
    {SYS_sendmsg, may_wait, MESSAGE, 0, NONE, 2},
    {SYS_read, is_endless_device, BUFFER, 0, 2, NONE},
    {SYS_pread64, is_endless_device, BUFFER, 0, 2, NONE},
    {SYS_readv, is_endless_device, VECTOR, 0, 2, NONE},
    {SYS_preadv, is_endless_device, VECTOR, 0, 2, NONE},
    {SYS_preadv2, is_endless_device, VECTOR, 0, 2, NONE},
    {SYS_recvfrom, fills_buffer, BUFFER, 0, 2, 3},
    {SYS_recvmsg, fills_buffer, MESSAGE, 0, NONE, 2},
    {SYS_getrandom, NULL, BUFFER, NONE, 1, NONE},
    {SYS_sendfile, takes_whole_splice, COUNT, 0, 3, NONE},
    {SYS_splice, takes_whole_splice, COUNT, 2, 4, NONE},
    {SYS_copy_file_range, NULL, COUNT, NONE, 4, NONE},
};

static const Transfer *find_transfer(long number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(TRANSFERS); i++)
        if (TRANSFERS[i].number == number)
            return &TRANSFERS[i];
    return NULL;
}

bool ct_is_transfer(long number)
{
    return find_transfer(number) != NULL;
}

/* Puts in `scratch` the pieces that are left after `done` bytes, and returns how many those are. */
static size_t skip_pieces(pid_t tid, uint64_t vector, size_t count, uint64_t done, GByteArray *scratch)
{
    g_autofree struct iovec *pieces = count <= IOV_MAX ? g_new(struct iovec, count) : NULL;
    if (!pieces || !ct_tracee_peek(tid, vector, pieces, count * sizeof *pieces))
        return 0;
    size_t first = 0;
    for (; first < count && pieces[first].iov_len <= done; first++)
        done -= pieces[first].iov_len;
    if (first == count)
        return 0;
    pieces[first] = (struct iovec){(char *)pieces[first].iov_base + done, pieces[first].iov_len - done};
    g_byte_array_append(scratch, (const guint8 *)(pieces + first), (count - first) * sizeof *pieces);
    return count - first;
}

static bool skip_in_message(pid_t tid, uint64_t done, uint64_t top, CtCall *call, GByteArray *scratch)
{
    struct msghdr whole;
    /* Control data goes with the first part. Where it is received, it may be why the call ended. */
    if (!ct_tracee_peek(tid, call->arguments[1], &whole, sizeof whole) ||
        (call->number == SYS_recvmsg && whole.msg_control))
        return false;
    struct msghdr rest = {0};
    rest.msg_iovlen = skip_pieces(tid, (uintptr_t)whole.msg_iov, whole.msg_iovlen, done, scratch);
    rest.msg_iov = (void *)(uintptr_t)(top - scratch->len);
    g_byte_array_prepend(scratch, (const guint8 *)&rest, sizeof rest);
    call->arguments[1] = top - scratch->len;
    return rest.msg_iovlen > 0;
}

static bool skip_done(const Transfer *transfer, pid_t tid, uint64_t done, uint64_t top, CtCall *call,
                      GByteArray *scratch)
{
    uint64_t longest = INT_MAX & -getpagesize(); /* that the kernel does in one call */
    if (done >= longest)
        return false;
    if (transfer->form == MESSAGE)
        return skip_in_message(tid, done, top, call, scratch);
    uint64_t *length = &call->arguments[transfer->length], *address = length - 1;
    if (transfer->form == VECTOR) {
        *length = skip_pieces(tid, *address, *length, done, scratch);
        *address = top - scratch->len;
    } else {
        *length = MIN(*length, longest) - MIN(*length, done);
        *address += transfer->form == BUFFER ? done : 0;
    }
    return *length > 0;
}

bool ct_transfer_rest(pid_t tid, uint64_t done, uint64_t top, CtCall *call, GByteArray *scratch)
{
    const Transfer *transfer = find_transfer(call->number);
    if (!transfer || !skip_done(transfer, tid, done, top, call, scratch))
        return false;
    if (call->number == SYS_splice) /* having moved something, it does not wait for more to come */
        call->arguments[SPLICE_FLAGS] |= SPLICE_F_NONBLOCK;
    uint64_t flags = transfer->flags == NONE ? 0 : call->arguments[transfer->flags];
    return !transfer->goes_to_end ||
           transfer->goes_to_end((Channel){tid, (int)call->arguments[transfer->fd], flags});
}
