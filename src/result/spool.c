#include "result/spool.h"

#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MEMORY_LIMIT = 64 << 20,
};

struct CtSpool {
    GStringChunk *memory;
    uint64_t held;
    int fd; /* or -1 */
    uint64_t written;
    uint64_t room; /* the size that the file may reach */
};

CtSpool *ct_spool_new(void)
{
    struct rlimit size;
    getrlimit(RLIMIT_FSIZE, &size); /* passing it is fatal */
    CtSpool *spool = g_new(CtSpool, 1);
    *spool = (CtSpool){g_string_chunk_new(1 << 20), .fd = -1, .room = size.rlim_cur};
    return spool;
}

void ct_spool_free(CtSpool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
    g_string_chunk_free(spool->memory);
    g_free(spool);
}

static bool write_out(CtSpool *spool, const void *bytes, size_t size)
{
    if (spool->written + size > spool->room)
        return false;
    g_autofree char *path = NULL;
    if (spool->fd < 0 && (spool->fd = g_file_open_tmp("clocktick-XXXXXX", &path, NULL)) >= 0)
        unlink(path);
    if (pwrite(spool->fd, bytes, size, (off_t)spool->written) != (ssize_t)size) {
        spool->room = 0;
        return false;
    }
    spool->written += size;
    return true;
}

CtSpooled ct_spool_add(CtSpool *spool, const void *bytes, size_t size)
{
    if (size == 0)
        return (CtSpooled){0};
    if (spool->held + size > MEMORY_LIMIT && write_out(spool, bytes, size))
        return (CtSpooled){NULL, spool->written - size, size};
    spool->held += size;
    return (CtSpooled){g_string_chunk_insert_len(spool->memory, bytes, (gssize)size), .size = size};
}

GBytes *ct_spool_read(const CtSpool *spool, const CtSpooled *spooled)
{
    if (spooled->memory || spooled->size == 0)
        return g_bytes_new_static(spooled->memory, spooled->size);
    g_autofree void *bytes = g_malloc(spooled->size);
    if (pread(spool->fd, bytes, spooled->size, (off_t)spooled->offset) != (ssize_t)spooled->size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), spooled->size);
}
