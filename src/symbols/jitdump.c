#include "symbols/jitdump.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    HAS_CPU_TIMESTAMPS = 1, /* a flag of the header */
    PREFIX_SIZE = 16,       /* of each record: its kind, size and time */
    READ_SIZE = 4096,       /* of each record: enough for the name, which comes before the code */
    CODE_LOAD = 0,
    CODE_MOVE = 1,
};

struct CtJitdump {
    char *path;
    const char *problem;
    off_t offset; /* of the next record, or 0 before the header */
    bool is_monotonic;
    GHashTable *names; /* by each function's index, which is all that a move has */
};

bool ct_jitdump_is_named(const char *path)
{
    return g_str_has_suffix(path, ".dump") && g_str_has_prefix(strrchr(path, '/') ?: "", "/jit-");
}

CtJitdump *ct_jitdump_new(const char *path)
{
    CtJitdump *dump = g_new(CtJitdump, 1);
    *dump = (CtJitdump){g_strdup(path), .names = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return dump;
}

void ct_jitdump_free(CtJitdump *dump)
{
    g_hash_table_unref(dump->names);
    g_free(dump->path);
    g_free(dump);
}

static CtCursor cursor_over(GBytes *bytes)
{
    return bytes ? ct_cursor(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : ct_cursor("", 0);
}

static bool read_header(CtJitdump *dump, int fd)
{
    g_autoptr(GBytes) bytes = ct_file_read(fd, 0, HEADER_SIZE);
    CtCursor header = cursor_over(bytes);
    uint32_t magic = ct_cursor_u32(&header);
    ct_cursor_u32(&header); /* the version */
    uint32_t size = ct_cursor_u32(&header);
    ct_cursor_bytes(&header, 3 * sizeof(uint32_t) + sizeof(uint64_t)); /* machine, padding, pid and time */
    dump->is_monotonic = !(ct_cursor_u64(&header) & HAS_CPU_TIMESTAMPS);
    if (header.failed || magic != MAGIC || size < HEADER_SIZE) {
        dump->problem = "it has no jitdump header";
        return false;
    }
    dump->offset = size;
    return true;
}

/* The name of the function that a record loads or moves, or NULL. */
static const char *read_function(CtJitdump *dump, uint32_t kind, CtCursor *record, CtRange *range)
{
    ct_cursor_bytes(record, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid and the address again */
    if (kind == CODE_MOVE)
        ct_cursor_u64(record); /* where it was */
    range->start = ct_cursor_u64(record);
    range->size = ct_cursor_u64(record);
    void *index = GSIZE_TO_POINTER(ct_cursor_u64(record));
    if (record->failed)
        return NULL;
    if (kind == CODE_LOAD) {
        size_t left = ct_cursor_left(record);
        const char *name = ct_cursor_bytes(record, left);
        g_hash_table_insert(dump->names, index, g_strndup(name, strnlen(name, left)));
    }
    return g_hash_table_lookup(dump->names, index);
}

/* A record cannot be later than the file, which dates it if its own clock is not known. */
static int64_t date(const CtJitdump *dump, uint64_t stamp, const struct stat *status)
{
    uint64_t now = ct_clock_read(CLOCK_MONOTONIC);
    if (!dump->is_monotonic || stamp > now)
        return ct_file_time(status);
    return MIN((int64_t)(ct_clock_read(CLOCK_REALTIME) - (now - stamp)), ct_file_time(status));
}

/* False at the end. A record that is still being written is left for next time. */
static bool read_record(CtJitdump *dump, int fd, const struct stat *status, CtAnnounce *announce, void *data)
{
    g_autoptr(GBytes) bytes = ct_file_read(fd, dump->offset, READ_SIZE);
    CtCursor rest = cursor_over(bytes);
    uint32_t kind = ct_cursor_u32(&rest), size = ct_cursor_u32(&rest);
    uint64_t stamp = ct_cursor_u64(&rest);
    if (!rest.failed && size < PREFIX_SIZE)
        dump->problem = "it is damaged";
    if (rest.failed || dump->problem || size > status->st_size - dump->offset)
        return false;
    dump->offset += size;
    CtCursor record = ct_cursor_part(&rest, MIN(size - PREFIX_SIZE, ct_cursor_left(&rest)));
    CtRange range;
    const char *name =
        kind == CODE_LOAD || kind == CODE_MOVE ? read_function(dump, kind, &record, &range) : NULL;
    if (name)
        announce(range, name, date(dump, stamp, status), data);
    return true;
}

void ct_jitdump_read(CtJitdump *dump, CtJitOwner *owner, CtAnnounce *announce, void *data)
{
    struct stat status;
    int fd = ct_jit_owner_open(owner, dump->path, &status);
    dump->problem = fd < 0 ? g_strerror(errno) : NULL;
    if (fd < 0)
        return;
    if (dump->offset > 0 || read_header(dump, fd))
        while (read_record(dump, fd, &status, announce, data))
            continue;
    close(fd);
}

char *ct_jitdump_note(const CtJitdump *dump)
{
    if (!dump->problem)
        return NULL;
    return g_strdup_printf(
        "Code that was generated at run time lacks names, because %s could not be read (%s).", dump->path,
        dump->problem);
}
