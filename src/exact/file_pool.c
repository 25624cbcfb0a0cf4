#include "exact/file_pool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/thread.h"
#include "exact/pool_socket.h"
#include "exact/recorder_mutex.h"

G_STATIC_ASSERT(sizeof(CtControl) <= CT_POOL_SEGMENT_SIZE);

struct CtFilePool {
    const CtControl *first;
    uint64_t name, key;
    int socket;
    GThread *server;
    gboolean is_abandoned; /* atomic */
    CtControl *control;    /* atomic, and set after the next two */
    int file;
    guint segment_count;
    char *segments[CT_POOL_SEGMENT_LIMIT];
};

static uint64_t random_word(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int();
}

static void stop_listening(CtFilePool *pool)
{
    if (pool->socket >= 0)
        close(pool->socket);
    pool->socket = -1;
}

CtFilePool *ct_file_pool_new(const CtControl *first)
{
    CtFilePool *pool = g_new0(CtFilePool, 1);
    pool->first = first;
    pool->name = random_word();
    pool->key = random_word();
    return pool;
}

void ct_file_pool_free(CtFilePool *pool)
{
    ct_file_pool_abandon(pool);
    for (guint i = 0; i < pool->segment_count; i++)
        if (pool->segments[i])
            munmap(pool->segments[i], CT_POOL_SEGMENT_SIZE);
    if (pool->control) {
        munmap(pool->control, sizeof *pool->control);
        close(pool->file);
    }
    g_free(pool);
}

void ct_file_pool_describe(const CtFilePool *pool, CtHandover *handover)
{
    handover->socket = pool->name;
    handover->socket_key = pool->key;
}

static void *map(int file, size_t size, uint64_t offset)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, size, MADV_DONTDUMP);
    return start;
}

/* The file has all its segments from the start, since they cost nothing until they are touched. */
static void start_control(CtControl *control, const CtControl *first, guint segment_count)
{
    *control = *first;
    memset(control->taken, 0, sizeof control->taken);
    control->slot_count = control->slots_read = CT_FILE_POOL_SLOTS;
    control->newest_slot = (CtExtent){0};
    control->segment_count = segment_count;
    control->is_exhausted = true;
    ct_recorder_mutex_hold(control);
}

static bool create(CtFilePool *pool)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    guint count = MIN(MAX(limit.rlim_cur / CT_POOL_SEGMENT_SIZE, 1) - 1, CT_POOL_SEGMENT_LIMIT);
    int file = count ? memfd_create("clocktick-pool", MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;
    if (file < 0)
        return false;
    CtControl *control = NULL;
    if (ftruncate(file, (off_t)ct_file_pool_offset(count)) != 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0 || !(control = map(file, sizeof *control, 0))) {
        close(file);
        return false;
    }
    start_control(control, pool->first, count);
    pool->file = file;
    pool->segment_count = count;
    g_atomic_pointer_set(&pool->control, control);
    return true;
}

/* One byte, with the file if there is one. */
static void answer(CtFilePool *pool, struct sockaddr_un *client, socklen_t client_size)
{
    CtFileMessage rights = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {client, client_size, &(struct iovec){"", 1}, 1};
    if (pool->control || create(pool)) {
        memcpy(CMSG_DATA(&rights.header), &pool->file, sizeof pool->file);
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    sendmsg(pool->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Anyone may write to the socket, and only the program knows the key. */
static void *serve(void *data)
{
    CtFilePool *pool = data;
    while (!g_atomic_int_get(&pool->is_abandoned)) {
        uint64_t key;
        struct sockaddr_un client;
        socklen_t size = sizeof client;
        if (recvfrom(pool->socket, &key, sizeof key, 0, (struct sockaddr *)&client, &size) == sizeof key &&
            key == pool->key)
            answer(pool, &client, size);
    }
    return NULL;
}

void ct_file_pool_serve(CtFilePool *pool)
{
    CtPoolAddress address = ct_pool_address(pool->name);
    pool->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(pool->socket, (const struct sockaddr *)&address, sizeof address) != 0 ||
        !(pool->server = ct_thread_new("file-pool", serve, pool, NULL)))
        stop_listening(pool);
}

void ct_file_pool_abandon(CtFilePool *pool)
{
    if (!pool->server)
        return;
    g_atomic_int_set(&pool->is_abandoned, true);
    shutdown(pool->socket, SHUT_RD);
    g_thread_join(g_steal_pointer(&pool->server));
    stop_listening(pool);
}

CtControl *ct_file_pool_control(const CtFilePool *pool)
{
    return g_atomic_pointer_get(&pool->control);
}

char *ct_file_pool_segment(CtFilePool *pool, guint segment)
{
    if (!ct_file_pool_control(pool) || segment >= pool->segment_count)
        return NULL;
    if (!pool->segments[segment])
        pool->segments[segment] = map(pool->file, CT_POOL_SEGMENT_SIZE, ct_file_pool_offset(segment));
    if (!pool->segments[segment])
        pool->control->has_lost = true;
    return pool->segments[segment];
}
