/* A JIT reuses addresses, and samples reach us a little late. So what it announces waits in a queue until the
 * samples have caught up, and only then replaces the code that was there. Each announcement is a generation
 * of its own. */
#include "symbols/jit.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/proc.h"
#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

enum {
    READ_INTERVAL = 5 * CT_NS_PER_MS, /* of samples */
};

typedef struct {
    CtRange range;
    int64_t written;
    uint32_t generation;
    char name[];
} Entry;

struct CtJit {
    CtJitOwner *owner;
    CtJit *parent;
    CtPerfMap map;
    CtJitdump *dump; /* or NULL */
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

CtJit *ct_jit_new(CtJitOwner *owner, CtJit *parent)
{
    CtJit *jit = g_new(CtJit, 1);
    *jit = (CtJit){owner, parent, .generation = parent ? parent->generation : 0};
    jit->current = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
    return jit;
}

void ct_jit_free(CtJit *jit)
{
    g_tree_unref(jit->current);
    g_queue_clear_full(&jit->waiting, g_free);
    g_clear_pointer(&jit->dump, ct_jitdump_free);
    ct_jit_owner_free(jit->owner);
    g_free(jit);
}

void ct_jit_notice_mapping(CtJit *jit, const char *path)
{
    if (!jit->dump && ct_jitdump_is_named(path))
        jit->dump = ct_jitdump_new(path);
}

static void announce(CtRange range, const char *name, int64_t time, void *data)
{
    CtJit *jit = data;
    if (range.start + range.size <= range.start || !*name)
        return;
    size_t name_size = strlen(name) + 1;
    Entry *entry = g_malloc(sizeof *entry + name_size);
    *entry = (Entry){range, time, ++jit->generation};
    memcpy(entry->name, name, name_size);
    g_queue_push_tail(&jit->waiting, entry);
}

uint32_t ct_jit_read(CtJit *jit)
{
    if (jit->dump)
        ct_jitdump_read(jit->dump, jit->owner, announce, jit);
    ct_perf_map_read(&jit->map, jit->owner, announce, jit);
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
    pid_t thread = ct_proc_live_thread(jit->owner->pid);
    if (process_vm_readv(thread, &here, 1, &there, 1, 0) != (ssize_t)function->size ||
        first_waiting(jit, &(CtRange){function->start, function->size}, function->generation))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&code), function->size);
}

char *ct_jit_note(const CtJit *jit)
{
    char *note = jit->dump ? ct_jitdump_note(jit->dump) : NULL;
    if (note || jit->generation > 0)
        return note;
    const char *start = "Code that was generated at run time has no names, because",
               *path = jit->owner->map_path;
    if (jit->map.failure == EACCES)
        return g_strdup_printf("%s user %u may not read %s.", start, ct_user_id(jit->owner->rights.user),
                               path);
    if (jit->map.failure == ESTALE)
        return g_strdup_printf("%s %s is older than the process, and so is another's.", start, path);
    return g_strdup_printf("%s no /tmp/perf-PID.map lists it. "
                           "Have the runtime write one: node --perf-basic-prof, python -X perf, or "
                           "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.",
                           start);
}
