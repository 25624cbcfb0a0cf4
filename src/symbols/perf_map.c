#include "symbols/perf_map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/text.h"

enum {
    READ_SIZE = 1 << 20, /* also the longest line */
    FINGERPRINT_SIZE = 4096,
    BUFFER_SIZE = 4096, /* stdio writes multiples of this, and cuts lines to do so */
    SETTLING_TIME = 100 * CT_NS_PER_MS,
};

typedef struct {
    CtAnnounce *announce;
    void *data;
    int fd;
    struct stat status;
} Reading;

static void announce_line(const Reading *reading, char *line)
{
    char *size_text, *name;
    CtRange range = {.start = strtoull(ct_text_after_mark(line), &size_text, 16)};
    range.size = strtoull(size_text, &name, 16);
    if (g_ascii_isspace(*name))
        reading->announce(range, g_strstrip(name), ct_file_time(&reading->status), reading->data);
}

/* The text from `offset` on, or as much as is read at once. The caller frees it. */
static char *read_text(const Reading *reading, off_t offset, size_t *size)
{
    GBytes *bytes = ct_file_read(reading->fd, offset, MIN(reading->status.st_size - offset, READ_SIZE));
    *size = 0;
    return bytes ? g_bytes_unref_to_data(bytes, size) : NULL;
}

/* False at the end. */
static bool read_whole_lines(CtPerfMap *map, const Reading *reading)
{
    size_t size, done = 0;
    g_autofree char *text = read_text(reading, map->offset, &size);
    for (char *end; done < size && (end = memchr(text + done, '\n', size - done)); done = end + 1 - text) {
        *end = '\0';
        announce_line(reading, text + done);
    }
    map->offset += done;
    return done > 0;
}

/* If the line does go on later, it is announced again. */
static void read_rest(CtPerfMap *map, const Reading *reading)
{
    size_t size;
    g_autofree char *text = read_text(reading, map->offset, &size);
    g_autofree char *line = g_strndup(text ?: "", size);
    announce_line(reading, line);
    map->has_rest = false;
}

static bool is_settled(const CtJitOwner *owner, const struct stat *status)
{
    if (!owner->pid)
        return true;
    return status->st_size % BUFFER_SIZE != 0 &&
           ((int64_t)ct_clock_read(CLOCK_REALTIME) - SETTLING_TIME > ct_file_time(status) ||
            !ct_proc_live_thread(owner->pid));
}

/* Of both ends of the first `size` bytes, since reading all of a growing map each time would cost too much.
 */
static guint fingerprint(int fd, off_t size)
{
    size_t part = MIN(size, FINGERPRINT_SIZE);
    g_autoptr(GBytes) head = ct_file_read(fd, 0, part);
    g_autoptr(GBytes) tail = ct_file_read(fd, size - part, part);
    return head && tail ? g_bytes_hash(head) + 2 * g_bytes_hash(tail) : 0;
}

static void read_changes(CtPerfMap *map, const Reading *reading)
{
    const struct stat *now = &reading->status;
    bool is_same_file = now->st_ino == map->seen.st_ino;
    if (is_same_file && now->st_size == map->seen.st_size && ct_file_time(now) == ct_file_time(&map->seen))
        return;
    if (!is_same_file || now->st_size <= map->seen.st_size ||
        fingerprint(reading->fd, map->offset) != map->fingerprint)
        map->offset = 0;
    while (read_whole_lines(map, reading))
        continue;
    map->seen = *now;
    map->fingerprint = fingerprint(reading->fd, map->offset);
    map->has_rest = map->offset < now->st_size;
}

void ct_perf_map_read(CtPerfMap *map, CtJitOwner *owner, CtAnnounce *announce, void *data)
{
    Reading reading = {announce, data};
    reading.fd = ct_jit_owner_open(owner, owner->map_path, &reading.status);
    map->failure = reading.fd < 0 ? errno : 0;
    if (reading.fd < 0)
        return;
    read_changes(map, &reading);
    if (map->has_rest && is_settled(owner, &reading.status))
        read_rest(map, &reading);
    close(reading.fd);
}
