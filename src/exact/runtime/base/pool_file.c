#include "exact/runtime/base/pool_file.h"

#include <poll.h>

#include "exact/pool_socket.h"
#include "exact/runtime/base/system.h"

enum {
    LONGEST_WAIT_MS = 30000,
};

static int receive(long connection)
{
    char byte;
    CtFileMessage rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, sizeof byte},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    struct pollfd reply = {(int)connection, POLLIN};
    int file = -1;
    if (CT_SYSCALL(SYS_poll, &reply, 1, LONGEST_WAIT_MS) == 1 &&
        CT_SYSCALL(SYS_recvmsg, connection, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) > 0 &&
        rights.header.cmsg_type == SCM_RIGHTS && rights.header.cmsg_len == CMSG_LEN(sizeof file))
        memcpy(&file, CMSG_DATA(&rights.header), sizeof file);
    return file;
}

int ct_pool_file_fetch(uint64_t name, uint64_t key)
{
    long connection = CT_SYSCALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    CtPoolAddress address = ct_pool_address(name);
    /* Bound to a family alone, it gets some name for the reply to go to. */
    bool has_asked = CT_SYSCALL(SYS_bind, connection, &address, sizeof address.family) == 0 &&
                     CT_SYSCALL(SYS_connect, connection, &address, sizeof address) == 0 &&
                     CT_SYSCALL(SYS_write, connection, &key, sizeof key) == sizeof key;
    int file = has_asked ? receive(connection) : -1;
    CT_SYSCALL(SYS_close, connection);
    return file;
}
