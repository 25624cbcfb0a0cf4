/* How the runtime asks the recorder for the file of the second pool. It sends the handover's key as a
 * datagram to an abstract socket, and gets one byte back with the descriptor. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

/* The start of a sockaddr_un. */
typedef struct {
    sa_family_t family;
    char name[sizeof "clocktick-0123456789abcdef" + 1];
} CtPoolAddress;

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} CtFileMessage;

static inline CtPoolAddress ct_pool_address(uint64_t name)
{
    CtPoolAddress address = {AF_UNIX, "\0clocktick-"};
    for (unsigned i = sizeof "clocktick-"; i < sizeof address.name; i++, name /= 16)
        address.name[i] = "0123456789abcdef"[name % 16];
    return address;
}
