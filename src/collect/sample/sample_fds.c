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

struct CtSampleFds {
    CtSamplePlan *plan;
    const CtTarget *target;
    const CtRings *rings;
    GArray *list;
    GHashTable *by_id;
};

static void close_sample_fd(void *sample_fd)
{
    close(((CtSampleFd *)sample_fd)->fd);
}

static int open_stream(CtStream *stream, CtPerfScope scope, GPtrArray *notes)
{
    if (stream->is_alone)
        scope.group = CT_NO_GROUP;
    if (stream->is_settled)
        return ct_perf_open(&stream->attr, scope);
    int fd = ct_open_first(stream->spec, &stream->attr, scope);
    if (fd == -EINVAL && scope.group != CT_NO_GROUP && stream->spec->is_weak) {
        ct_notes_add_about(notes, (CtSubject){.events = stream->spec->name},
                           "'%s' does not fit in its weak group, and is sampled apart.", stream->spec->name);
        stream->is_alone = true;
        return open_stream(stream, scope, notes);
    }
    stream->is_settled = fd >= 0;
    return fd;
}

static int refuse(const CtStream *stream, CtPerfScope scope, int failure, GError **error)
{
    g_autofree char *cause = ct_refusal_explain(stream->spec, &stream->attr, scope, failure);
    if (stream->spec)
        ct_fail(error, CT_ERROR_UNAVAILABLE, "cannot sample '%s': %s", stream->spec->name, cause);
    else
        ct_fail(error, CT_ERROR_UNAVAILABLE, "cannot sample: %s", cause);
    return failure;
}

/* These return 0, or the errno behind `error`. */
static int open_on_cpu(CtSampleFds *sample_fds, pid_t tid, const CtCpuRings *rings, GPtrArray *notes,
                       GError **error)
{
    unsigned open_group = 0;
    int leader = CT_NO_GROUP;
    for (size_t i = 0; i < ct_sample_plan_open_count(sample_fds->plan); i++) {
        CtStream *stream = &sample_fds->plan->streams[i];
        const CtEventSpec *spec = stream->spec;
        const CtRing *ring = i > 0 ? rings->samples : rings->tracking;
        if (!ring || (spec && spec->cpus && !ct_cpus_contain(spec->cpus, rings->cpu)))
            continue;
        unsigned group = spec ? spec->group : 0;
        CtPerfScope scope = {tid, rings->cpu, group && group == open_group ? leader : CT_NO_GROUP};
        CtSampleFd sample_fd = {.fd = open_stream(stream, scope, notes), .tid = tid, .stream = stream};
        if (sample_fd.fd == -ENODEV && !spec)
            return 0; /* the CPU has just gone offline */
        if (sample_fd.fd < 0)
            return refuse(stream, scope, -sample_fd.fd, error);
        bool connected =
            ioctl(sample_fd.fd, PERF_EVENT_IOC_ID, &sample_fd.id) == 0 && ct_ring_connect(ring, sample_fd.fd);
        int failure = errno;
        g_array_append_val(sample_fds->list, sample_fd);
        if (!connected)
            return refuse(stream, scope, failure, error);
        if (group != open_group)
            leader = sample_fd.fd;
        open_group = group;
    }
    return 0;
}

static int open_on_thread(CtSampleFds *sample_fds, pid_t tid, GPtrArray *notes, GError **error)
{
    guint before = sample_fds->list->len;
    int failure = 0;
    for (guint i = 0; !failure && i < sample_fds->rings->cpus->len; i++)
        failure = open_on_cpu(sample_fds, tid, &g_array_index(sample_fds->rings->cpus, CtCpuRings, i), notes,
                              error);
    if (failure)
        g_array_set_size(sample_fds->list, before);
    return failure;
}

static bool has_room_for_thread(const CtSampleFds *sample_fds)
{
    struct rlimit limit;
    if (sample_fds->list->len == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return true;
    rlim_t highest = g_array_index(sample_fds->list, CtSampleFd, sample_fds->list->len - 1).fd;
    rlim_t needed = ct_sample_plan_open_count(sample_fds->plan) * sample_fds->rings->cpus->len;
    return highest + needed + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
}

/* A thread that starts while we attach inherits descriptors only if its parent had them by then, so the
 * threads are listed again until no new one shows. One that ends up with two sets is sorted out by feed.c. */
static bool open_on_running_threads(CtSampleFds *sample_fds, GPtrArray *notes, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    unsigned left_out = 0;
    bool found_new = true;
    for (unsigned round = 0; found_new && round < ATTACH_ROUNDS; round++) {
        g_autoptr(GArray) threads = ct_target_threads(sample_fds->target);
        found_new = false;
        for (guint i = 0; i < threads->len; i++) {
            pid_t tid = g_array_index(threads, pid_t, i);
            if (!g_hash_table_add(seen, GINT_TO_POINTER(tid)))
                continue;
            found_new = true;
            g_autoptr(GError) refusal = NULL;
            int failure =
                has_room_for_thread(sample_fds) ? open_on_thread(sample_fds, tid, notes, &refusal) : EMFILE;
            bool inherited_breakpoints = failure == ENOSPC && round > 0;
            if (failure == EMFILE && sample_fds->list->len > 0) {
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
    return sample_fds->list->len > 0 ||
           ct_fail(error, CT_ERROR_INPUT, "the target exited before it could be sampled.");
}

static void note_lost_kernel(const CtSamplePlan *plan, GPtrArray *notes)
{
    for (size_t i = 1; i < plan->stream_count; i++) {
        if (ct_open_lost_kernel(plan->streams[i].spec, &plan->streams[i].attr)) {
            g_autofree char *cause = ct_refusal_of_kernel();
            ct_notes_add_about(notes, (CtSubject){CT_TOPIC_KERNEL_SAMPLES},
                               "only user code is sampled, so time in the kernel %s: %s",
                               !plan->switches ? "is missing"
                               : plan->stack_size
                                   ? "shows only in wall-clock, under its system call or as [kernel]"
                                   : "is one row of wall-clock, [kernel]",
                               cause);
        }
    }
}

CtSampleFds *ct_sample_fds_open(CtSamplePlan *plan, const CtTarget *target, pid_t launched,
                                const CtRings *rings, GPtrArray *notes, GError **error)
{
    g_autoptr(CtSampleFds) sample_fds = g_new(CtSampleFds, 1);
    *sample_fds = (CtSampleFds){plan, target, rings, g_array_new(false, false, sizeof(CtSampleFd)),
                                g_hash_table_new(g_int64_hash, g_int64_equal)};
    g_array_set_clear_func(sample_fds->list, close_sample_fd);
    bool is_command = target->kind == CT_TARGET_COMMAND;
    for (size_t i = 0; i < ct_sample_plan_open_count(plan); i++) {
        CtStream *stream = &plan->streams[i];
        stream->attr.inherit = is_command || target->kind == CT_TARGET_PROCESSES;
        stream->attr.enable_on_exec = is_command && (i == 0 || target->delay == 0);
    }
    bool opened = is_command || target->kind == CT_TARGET_CPUS
                      ? open_on_thread(sample_fds, is_command ? launched : CT_ANY_THREAD, notes, error) == 0
                      : open_on_running_threads(sample_fds, notes, error);
    if (!opened)
        return NULL;
    for (guint i = 0; i < sample_fds->list->len; i++) {
        CtSampleFd *sample_fd = &g_array_index(sample_fds->list, CtSampleFd, i);
        g_hash_table_insert(sample_fds->by_id, &sample_fd->id, sample_fd);
    }
    note_lost_kernel(plan, notes);
    return g_steal_pointer(&sample_fds);
}

void ct_sample_fds_free(CtSampleFds *sample_fds)
{
    g_hash_table_unref(sample_fds->by_id);
    g_array_unref(sample_fds->list);
    g_free(sample_fds);
}

static void enable(const CtSampleFds *sample_fds, bool trackers)
{
    /* Twice, because a thread that is being created copies its parent's state before it joins the list of
     * copies that enabling walks. Backwards, so that a group is whole when its leader starts it. */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = sample_fds->list->len; i-- > 0;) {
            const CtSampleFd *sample_fd = &g_array_index(sample_fds->list, CtSampleFd, i);
            if (!sample_fd->stream->attr.enable_on_exec &&
                trackers == (sample_fd->stream == sample_fds->plan->streams))
                ioctl(sample_fd->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
    }
}

void ct_sample_fds_start_tracking(const CtSampleFds *sample_fds)
{
    enable(sample_fds, true);
}

void ct_sample_fds_start_sampling(const CtSampleFds *sample_fds)
{
    for (guint i = 0; sample_fds->target->delay > 0 && i < sample_fds->list->len; i++) {
        CtSampleFd *sample_fd = &g_array_index(sample_fds->list, CtSampleFd, i);
        CtPerfReading reading;
        if (sample_fd->stream == sample_fds->plan->streams && ct_perf_read(sample_fd->fd, &reading))
            sample_fd->head_start = reading.running;
    }
    enable(sample_fds, false);
}

void ct_sample_fds_stop(const CtSampleFds *sample_fds)
{
    for (guint i = 0; i < sample_fds->list->len; i++)
        ioctl(g_array_index(sample_fds->list, CtSampleFd, i).fd, PERF_EVENT_IOC_DISABLE, 0);
}

const GArray *ct_sample_fds_list(const CtSampleFds *sample_fds)
{
    return sample_fds->list;
}

const CtSampleFd *ct_sample_fds_find(const CtSampleFds *sample_fds, uint64_t id)
{
    return g_hash_table_lookup(sample_fds->by_id, &id);
}
