/* A JIT reuses addresses, and its map has no times; samples, meanwhile, reach us a little late. So the lines
 * found by each reading are dated by the file's modification time, and wait in a queue until the samples have
 * caught up. Only then do they replace the code that was there. Each line is a generation of its own. */
#include "symbols/jit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/text.h"
#include "symbols/files.h"
#include "symbols/ranges.h"

enum {
    READ_INTERVAL = 5 * 1000 * 1000, /* nanoseconds of samples */
    READ_SIZE = 1 << 20,             /* also the longest line */
    START_TIME_FIELD = 20,           /* of /proc/PID/stat, counting from the name */
    ROUNDING_SECONDS = 2,
};

typedef struct {
    CtRange range;
    int64_t written;
    uint32_t generation;
    char name[];
} Entry;

struct CtJit {
    int32_t pid;
    CtRights rights;
    bool is_denied;
    char *root;
    char *path;
    CtJit *parent;
    int64_t started;
    ino_t inode;
    off_t offset; /* of the first line not yet read */
    int64_t read_at;
    uint32_t generation;
    GTree *current; /* of Entry, none overlapping */
    GQueue waiting;
};

/* Ranges that overlap compare equal, so a look-up finds whatever is in the way. */
static int compare_ranges(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const CtRange *a = left, *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

/* No later than the process's start, in nanoseconds since 1970; 0 if it has gone. */
static int64_t start_time(int32_t pid)
{
    g_autofree char *text = ct_proc_read("%d/stat", pid);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ?: "", " ", -1);
    struct timespec since_boot;
    if (g_strv_length(fields) <= START_TIME_FIELD || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0)
        return 0;
    int64_t age = since_boot.tv_sec - strtoll(fields[START_TIME_FIELD], NULL, 10) / sysconf(_SC_CLK_TCK);
    return (time(NULL) - age - ROUNDING_SECONDS) * (int64_t)CT_NS_PER_SECOND;
}

CtJit *ct_jit_new(int32_t pid, const char *root, const char *path, CtJit *parent)
{
    CtJit *jit = g_new(CtJit, 1);
    *jit = (CtJit){.pid = pid, .root = g_strdup(root), .path = g_strdup(path), .parent = parent};
    jit->rights = (CtRights){pid > 0 ? ct_user_of_process(pid, 0) : NULL, pid};
    jit->generation = parent ? parent->generation : 0;
    jit->started = start_time(pid);
    jit->current = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
    return jit;
}

void ct_jit_free(CtJit *jit)
{
    g_tree_unref(jit->current);
    g_queue_clear_full(&jit->waiting, g_free);
    g_free(jit->root);
    g_free(jit->path);
    g_free(jit);
}

static void add_line(CtJit *jit, char *line, int64_t written)
{
    char *size_text, *name;
    CtRange range = {.start = strtoull(ct_text_after_mark(line), &size_text, 16)};
    range.size = strtoull(size_text, &name, 16);
    if (!g_ascii_isspace(*name) || range.start + range.size <= range.start || !*g_strstrip(name))
        return;
    size_t name_size = strlen(name) + 1;
    Entry *entry = g_malloc(sizeof *entry + name_size);
    *entry = (Entry){range, written, ++jit->generation};
    memcpy(entry->name, name, name_size);
    g_queue_push_tail(&jit->waiting, entry);
}

/* False at the end. A line that is still being written is left for next time. */
static bool read_lines(CtJit *jit, int fd, const struct stat *status)
{
    g_autoptr(GBytes) bytes = ct_file_read(fd, jit->offset, MIN(status->st_size - jit->offset, READ_SIZE));
    size_t size = 0, done = 0;
    char *text = bytes ? (char *)g_bytes_get_data(bytes, &size) : NULL;
    for (char *end; done < size && (end = memchr(text + done, '\n', size - done)); done = end + 1 - text) {
        *end = '\0';
        add_line(jit, text + done, ct_file_time(status));
    }
    if (done < size && jit->pid < 0 && jit->offset + (off_t)size == status->st_size) { /* nobody is writing */
        g_autofree char *last = g_strndup(text + done, size - done);
        add_line(jit, last, ct_file_time(status));
        done = size;
    }
    jit->offset += done;
    return done > 0;
}

uint32_t ct_jit_read(CtJit *jit)
{
    struct stat status;
    int fd = ct_file_open_as(ct_rights_user(&jit->rights), jit->root, jit->path, &status);
    jit->is_denied = fd < 0 && errno == EACCES;
    if (fd < 0)
        return jit->generation;
    if (status.st_ino != jit->inode || status.st_size < jit->offset)
        jit->offset = 0;
    jit->inode = status.st_ino;
    while (ct_file_time(&status) >= jit->started && jit->offset < status.st_size &&
           read_lines(jit, fd, &status))
        continue;
    close(fd);
    return jit->generation;
}

void ct_jit_advance(CtJit *jit, int64_t time)
{
    if (time - jit->read_at >= READ_INTERVAL) {
        jit->read_at = time;
        ct_jit_read(jit);
    }
    for (Entry *entry; (entry = g_queue_peek_head(&jit->waiting)) && entry->written <= time;) {
        g_queue_pop_head(&jit->waiting);
        while (g_tree_remove(jit->current, entry))
            continue;
        g_tree_insert(jit->current, entry, entry);
    }
}

static const Entry *first_waiting(const CtJit *jit, const CtRange *range, uint32_t after_generation)
{
    for (const GList *link = jit->waiting.head; link; link = link->next) {
        const Entry *entry = link->data;
        if (entry->generation > after_generation && compare_ranges(entry, range, NULL) == 0)
            return entry;
    }
    return NULL;
}

bool ct_jit_find(CtJit *jit, uint64_t address, CtSymbol *function)
{
    CtRange byte = {address, 1};
    const Entry *entry = g_tree_lookup(jit->current, &byte) ?: first_waiting(jit, &byte, 0);
    if (!entry)
        return jit->parent && ct_jit_find(jit->parent, address, function);
    *function =
        (CtSymbol){entry->range.start, entry->range.size, entry->name, CT_FUNCTION_SYMBOL, entry->generation};
    return true;
}

GBytes *ct_jit_code(CtJit *jit, const CtSymbol *function)
{
    g_autofree void *code = g_malloc(function->size);
    struct iovec here = {code, function->size}, there = {GSIZE_TO_POINTER(function->start), function->size};
    if (process_vm_readv(jit->pid, &here, 1, &there, 1, 0) != (ssize_t)function->size ||
        first_waiting(jit, &(CtRange){function->start, function->size}, function->generation))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&code), function->size);
}

char *ct_jit_note(const CtJit *jit)
{
    if (jit->generation > 0)
        return NULL;
    if (jit->is_denied)
        return g_strdup_printf(
            "Code that was generated at run time has no names, because user %u may not read %s.",
            ct_user_id(jit->rights.user), jit->path);
    return g_strdup(
        "Code that was generated at run time has no names, because no /tmp/perf-PID.map lists it. "
        "Have the runtime write one: node --perf-basic-prof, python -X perf, or "
        "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.");
}
