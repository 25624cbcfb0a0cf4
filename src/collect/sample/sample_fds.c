#include "collect/sample/sample_fds.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/notes.h"
#include "collect/os/cpus.h"
#include "collect/perf/open.h"
#include "collect/perf/refusal.h"

enum {
    ATTACH_ROUNDS = 8,
    SPARE_DESCRIPTORS = 128, /* for the binaries, their debug files and the result */
};

struct CtTaps {
    CtPlan *plan;
    const CtTarget *target;
    const CtRings *rings;
    GArray *list;
    GHashTable *by_id;
};

static void close_tap(void *tap)
{
    close(((CtTap *)tap)->fd);
}

static int open_stream(CtStream *stream, CtPerfSite site, GPtrArray *notes)
{
    if (stream->is_alone)
        site.group = CT_NO_GROUP;
    if (stream->is_settled)
        return ct_perf_open(&stream->attr, site);
    int fd = ct_open_first(stream->spec, &stream->attr, site);
    if (fd == -EINVAL && site.group != CT_NO_GROUP && stream->spec->is_weak) {
        ct_notes_add(notes, "'%s' does not fit in its weak group, and is sampled apart.", stream->spec->name);
        stream->is_alone = true;
        return open_stream(stream, site, notes);
    }
    stream->is_settled = fd >= 0;
    return fd;
}

static int refuse(const CtStream *stream, CtPerfSite site, int failure, GError **error)
{
    g_autofree char *cause = ct_refusal_explain(stream->spec, &stream->attr, site, failure);
    if (stream->spec)
        ct_fail(error, CT_ERROR_UNAVAILABLE, "cannot sample '%s': %s", stream->spec->name, cause);
    else
        ct_fail(error, CT_ERROR_UNAVAILABLE, "cannot sample: %s", cause);
    return failure;
}

/* These return 0, or the errno behind `error`. */
static int tap_cpu(CtTaps *taps, pid_t tid, const CtCpuRings *rings, GPtrArray *notes, GError **error)
{
    unsigned open_group = 0;
    int leader = CT_NO_GROUP;
    for (size_t i = 0; i < taps->plan->stream_count; i++) {
        CtStream *stream = &taps->plan->streams[i];
        const CtEventSpec *spec = stream->spec;
        const CtRing *ring = spec ? rings->samples : rings->tracking;
        if (!ring || (spec && spec->cpus && !ct_cpus_contain(spec->cpus, rings->cpu)))
            continue;
        unsigned group = spec ? spec->group : 0;
        CtPerfSite site = {tid, rings->cpu, group && group == open_group ? leader : CT_NO_GROUP};
        CtTap tap = {.fd = open_stream(stream, site, notes), .tid = tid, .stream = stream};
        if (tap.fd == -ENODEV && !spec)
            return 0; /* the CPU has just gone offline */
        if (tap.fd < 0)
            return refuse(stream, site, -tap.fd, error);
        bool connected = ioctl(tap.fd, PERF_EVENT_IOC_ID, &tap.id) == 0 && ct_ring_connect(ring, tap.fd);
        int failure = errno;
        g_array_append_val(taps->list, tap);
        if (!connected)
            return refuse(stream, site, failure, error);
        if (group != open_group)
            leader = tap.fd;
        open_group = group;
    }
    return 0;
}

static int tap_thread(CtTaps *taps, pid_t tid, GPtrArray *notes, GError **error)
{
    guint before = taps->list->len;
    int failure = 0;
    for (guint i = 0; !failure && i < taps->rings->cpus->len; i++)
        failure = tap_cpu(taps, tid, &g_array_index(taps->rings->cpus, CtCpuRings, i), notes, error);
    if (failure)
        g_array_set_size(taps->list, before);
    return failure;
}

static bool has_room_for_thread(const CtTaps *taps)
{
    struct rlimit limit;
    if (taps->list->len == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return true;
    rlim_t highest = g_array_index(taps->list, CtTap, taps->list->len - 1).fd;
    rlim_t needed = taps->plan->stream_count * taps->rings->cpus->len;
    return highest + needed + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
}

/* A thread that starts while we attach inherits taps only if its parent had them by then, so the threads are
 * listed again until no new one shows. One that ends up with two sets is sorted out by feed.c. */
static bool tap_running_threads(CtTaps *taps, GPtrArray *notes, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    unsigned left_out = 0;
    bool found_new = true;
    for (unsigned round = 0; found_new && round < ATTACH_ROUNDS; round++) {
        g_autoptr(GArray) threads = ct_target_threads(taps->target);
        found_new = false;
        for (guint i = 0; i < threads->len; i++) {
            pid_t tid = g_array_index(threads, pid_t, i);
            if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
                continue;
            found_new = true;
            g_autoptr(GError) refusal = NULL;
            int failure = has_room_for_thread(taps) ? tap_thread(taps, tid, notes, &refusal) : EMFILE;
            bool inherited_breakpoints = failure == ENOSPC && round > 0;
            if (failure == EMFILE && taps->list->len > 0) {
                left_out++;
            } else if (failure && failure != ESRCH && !inherited_breakpoints) {
                g_propagate_error(error, g_steal_pointer(&refusal));
                return false;
            }
        }
    }
    if (left_out > 0)
        ct_notes_add(notes,
                     "%u of %u threads are not sampled, because the limit on open files is too low. "
                     "Raise it with 'ulimit -n'.",
                     left_out, g_hash_table_size(seen));
    return taps->list->len > 0 ||
           ct_fail(error, CT_ERROR_INPUT, "the target exited before it could be sampled.");
}

static void note_lost_kernel(const CtPlan *plan, GPtrArray *notes)
{
    for (size_t i = 1; i < plan->stream_count; i++) {
        if (ct_open_lost_kernel(plan->streams[i].spec, &plan->streams[i].attr)) {
            g_autofree char *cause = ct_refusal_of_kernel();
            ct_notes_add(notes, "only user code is sampled, so time in the kernel is missing: %s", cause);
        }
    }
}

CtTaps *ct_taps_open(CtPlan *plan, const CtTarget *target, pid_t launched, const CtRings *rings,
                     GPtrArray *notes, GError **error)
{
    g_autoptr(CtTaps) taps = g_new(CtTaps, 1);
    *taps = (CtTaps){plan, target, rings, g_array_new(false, false, sizeof(CtTap)),
                     g_hash_table_new(g_int64_hash, g_int64_equal)};
    g_array_set_clear_func(taps->list, close_tap);
    bool is_command = target->kind == CT_TARGET_COMMAND;
    for (size_t i = 0; i < plan->stream_count; i++) {
        CtStream *stream = &plan->streams[i];
        stream->attr.inherit = is_command || target->kind == CT_TARGET_PROCESSES;
        stream->attr.enable_on_exec = is_command && (!stream->spec || target->delay == 0);
    }
    bool opened = is_command || target->kind == CT_TARGET_CPUS
                      ? tap_thread(taps, is_command ? launched : CT_ANY_THREAD, notes, error) == 0
                      : tap_running_threads(taps, notes, error);
    if (!opened)
        return NULL;
    for (guint i = 0; i < taps->list->len; i++) {
        CtTap *tap = &g_array_index(taps->list, CtTap, i);
        g_hash_table_insert(taps->by_id, &tap->id, tap);
    }
    note_lost_kernel(plan, notes);
    return g_steal_pointer(&taps);
}

void ct_taps_free(CtTaps *taps)
{
    g_hash_table_unref(taps->by_id);
    g_array_unref(taps->list);
    g_free(taps);
}

static void enable(const CtTaps *taps, bool trackers)
{
    /* Twice, because a thread that is being created copies its parent's state before it joins the list of
     * copies that enabling walks. Backwards, so that a group is whole when its leader starts it. */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = taps->list->len; i-- > 0;) {
            const CtTap *tap = &g_array_index(taps->list, CtTap, i);
            if (!tap->stream->attr.enable_on_exec && trackers == !tap->stream->spec)
                ioctl(tap->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
    }
}

void ct_taps_start_tracking(const CtTaps *taps)
{
    enable(taps, true);
}

void ct_taps_start_sampling(const CtTaps *taps)
{
    for (guint i = 0; taps->target->delay > 0 && i < taps->list->len; i++) {
        CtTap *tap = &g_array_index(taps->list, CtTap, i);
        CtPerfReading reading;
        if (!tap->stream->spec && ct_perf_read(tap->fd, &reading))
            tap->head_start = reading.running;
    }
    enable(taps, false);
}

void ct_taps_stop(const CtTaps *taps)
{
    for (guint i = 0; i < taps->list->len; i++)
        ioctl(g_array_index(taps->list, CtTap, i).fd, PERF_EVENT_IOC_DISABLE, 0);
}

const GArray *ct_taps_list(const CtTaps *taps)
{
    return taps->list;
}

const CtTap *ct_taps_find(const CtTaps *taps, uint64_t id)
{
    return g_hash_table_lookup(taps->by_id, &id);
}
