#include "collect/count/counter_fds.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/notes.h"
#include "collect/os/cpus.h"
#include "collect/os/rank.h"
#include "collect/perf/open.h"
#include "collect/perf/refusal.h"

struct CtCounterFds {
    const GPtrArray *specs;
    const CtTarget *target;
    bool per_cpu;
    GArray *threads; /* of pid_t */
    GArray *list;
    GHashTable *clocks;  /* scope key to descriptor */
    GHashTable *leaders; /* likewise, of the group being opened */
    bool lost_kernel;
    bool left_to_first_rank;
};

static bool has_cpu_on_socket(const CtTarget *target, int socket)
{
    if (target->kind != CT_TARGET_CPUS || !target->ids)
        return true;
    for (guint i = 0; i < target->ids->len; i++)
        if (ct_cpu_socket(g_array_index(target->ids, int, i)) == socket)
            return true;
    return false;
}

GArray *ct_counter_fd_cpus(const CtEventSpec *spec, const CtTarget *target, bool per_cpu)
{
    if (!spec->cpus && !per_cpu && target->kind != CT_TARGET_CPUS)
        return NULL;
    g_autoptr(GArray) possible = spec->cpus ? g_array_ref(spec->cpus) : ct_cpus_online();
    GArray *cpus = g_array_new(false, false, sizeof(int));
    for (guint i = 0; i < possible->len; i++) {
        int cpu = g_array_index(possible, int, i);
        if (spec->is_uncore ? has_cpu_on_socket(target, ct_cpu_socket(cpu))
                            : ct_target_includes_cpu(target, cpu))
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}

static void close_counter_fd(void *counter_fd)
{
    close(((CtCounterFd *)counter_fd)->fd);
}

static void close_clock(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

static int find_at(GHashTable *table, CtPerfScope scope)
{
    void *fd;
    return g_hash_table_lookup_extended(table, (int[]){scope.tid, scope.cpu}, NULL, &fd) ? GPOINTER_TO_INT(fd)
                                                                                         : -1;
}

static void keep_at(GHashTable *table, CtPerfScope scope, int fd)
{
    g_hash_table_insert(table, g_memdup2((int[]){scope.tid, scope.cpu}, sizeof(int[2])), GINT_TO_POINTER(fd));
}

static guint hash_scope(const void *key)
{
    const int *scope = key;
    return (guint)scope[0] * G_MAXUINT16 + (guint)scope[1];
}

static gboolean scopes_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(int[2])) == 0;
}

static void choose_fields(const CtTarget *target, bool follows_threads, struct perf_event_attr *attr)
{
    bool is_command = follows_threads && target->kind == CT_TARGET_COMMAND;
    attr->read_format = CT_PERF_READ_TIMES;
    attr->inherit = is_command || (follows_threads && target->kind == CT_TARGET_PROCESSES);
    attr->enable_on_exec = is_command && target->delay == 0;
}

/* A descriptor, or minus the errno. */
static int clock_at(CtCounterFds *counter_fds, CtPerfScope scope)
{
    int fd = find_at(counter_fds->clocks, scope);
    if (fd >= 0)
        return fd;
    struct perf_event_attr attr = ct_perf_dummy();
    choose_fields(counter_fds->target, true, &attr);
    scope.group = CT_NO_GROUP;
    if ((fd = ct_perf_open(&attr, scope)) >= 0)
        keep_at(counter_fds->clocks, scope, fd);
    return fd;
}

/* Returns 0 or the errno. The first opening of an event settles `attr`. */
static int add_counter_fd(CtCounterFds *counter_fds, guint index, struct perf_event_attr *attr,
                          CtPerfScope scope, bool is_first)
{
    const CtEventSpec *spec = counter_fds->specs->pdata[index];
    CtCounterFd counter_fd = {.spec = index, .scope = scope, .clock = -1};
    bool is_thread_on_cpu = scope.tid != CT_ANY_THREAD && scope.cpu != CT_ANY_CPU;
    if (is_thread_on_cpu && (spec->is_core || spec->group)) {
        counter_fd.clock = clock_at(counter_fds, scope);
        if (counter_fd.clock < 0)
            return -counter_fd.clock;
    }
    attr->disabled = scope.group == CT_NO_GROUP; /* members start and stop with their leader */
    counter_fd.needs_enabling = attr->disabled && !attr->enable_on_exec;
    counter_fd.fd = is_first ? ct_open_first(spec, attr, scope) : ct_perf_open(attr, scope);
    if (counter_fd.fd < 0)
        return -counter_fd.fd;
    g_array_append_val(counter_fds->list, counter_fd);
    if (spec->group && attr->disabled)
        keep_at(counter_fds->leaders, scope, counter_fd.fd);
    return 0;
}

/* A CtPerfScope for each thread on each CPU. NULL stands for any. */
static GArray *list_scopes(const GArray *threads, const GArray *cpus)
{
    guint thread_count = threads ? threads->len : 1;
    guint cpu_count = cpus ? cpus->len : 1;
    GArray *scopes = g_array_new(FALSE, FALSE, sizeof(CtPerfScope));
    for (guint t = 0; t < thread_count; t++) {
        pid_t tid = threads ? g_array_index(threads, pid_t, t) : CT_ANY_THREAD;
        for (guint c = 0; c < cpu_count; c++) {
            int cpu = cpus ? g_array_index(cpus, int, c) : CT_ANY_CPU;
            CtPerfScope scope = {tid, cpu, CT_NO_GROUP};
            g_array_append_val(scopes, scope);
        }
    }
    return scopes;
}

/* Gives it all its descriptors, or none and the reason. */
static char *open_event(CtCounterFds *counter_fds, guint index)
{
    const CtEventSpec *spec = counter_fds->specs->pdata[index];
    if (spec->is_uncore && !ct_rank_claim_host()) {
        counter_fds->left_to_first_rank = true;
        return NULL;
    }
    bool follows_threads = !spec->is_uncore && counter_fds->target->kind != CT_TARGET_CPUS;
    struct perf_event_attr attr = spec->attr;
    attr.precise_ip = 0; /* only samples have any */
    choose_fields(counter_fds->target, follows_threads, &attr);
    g_autoptr(GArray) cpus = ct_counter_fd_cpus(spec, counter_fds->target, counter_fds->per_cpu);
    guint before = counter_fds->list->len;
    g_autoptr(GArray) scopes = list_scopes(follows_threads ? counter_fds->threads : NULL, cpus);
    for (guint i = 0; i < scopes->len; i++) {
        CtPerfScope scope = g_array_index(scopes, CtPerfScope, i);
        scope.group = find_at(counter_fds->leaders, scope);
        int failure = add_counter_fd(counter_fds, index, &attr, scope, counter_fds->list->len == before);
        if (failure == 0 || failure == ESRCH)
            continue;
        char *cause = ct_refusal_explain(spec, &attr, scope, failure);
        if (counter_fds->list->len > before && scope.group == CT_NO_GROUP)
            g_hash_table_remove_all(counter_fds->leaders);
        g_array_set_size(counter_fds->list, before);
        return cause;
    }
    /* The kernel's clocks count all of a thread's time, whatever is excluded. */
    counter_fds->lost_kernel |= ct_open_lost_kernel(spec, &attr) && !ct_event_is_timer(&attr);
    return NULL;
}

/* One sentence for the events that share a cause. `causes` has one, or NULL, for each spec. */
static GPtrArray *describe_refusals(const GPtrArray *specs, const GPtrArray *causes)
{
    GPtrArray *sentences = ct_notes_new();
    for (guint i = 0; i < specs->len; i++) {
        g_autoptr(GPtrArray) names = ct_notes_new();
        for (guint j = 0; causes->pdata[i] && j < specs->len; j++)
            if (g_strcmp0(causes->pdata[i], causes->pdata[j]) == 0)
                ct_notes_add_about(names, (CtSubject){.events = ((const CtEventSpec *)specs->pdata[j])->name},
                                   "'%s'", ((const CtEventSpec *)specs->pdata[j])->name);
        g_autofree char *events = ct_notes_events(names);
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
        if (*list)
            ct_notes_add_about(sentences, (CtSubject){.events = events}, "cannot count %s: %s", list,
                               (const char *)causes->pdata[i]);
    }
    return sentences;
}

static GPtrArray *open_events(CtCounterFds *counter_fds)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0, open_group = 0; i < counter_fds->specs->len; i++) {
        unsigned group = ((const CtEventSpec *)counter_fds->specs->pdata[i])->group;
        if (group != open_group)
            g_hash_table_remove_all(counter_fds->leaders);
        open_group = group;
        g_ptr_array_add(causes, open_event(counter_fds, i));
    }
    return describe_refusals(counter_fds->specs, causes);
}

CtCounterFds *ct_counter_fds_open(const GPtrArray *specs, const CtTarget *target, pid_t launched,
                                  bool per_cpu, bool needs_one, GPtrArray *notes, GError **error)
{
    g_autoptr(CtCounterFds) counter_fds = g_new(CtCounterFds, 1);
    bool is_attached = target->kind == CT_TARGET_PROCESSES || target->kind == CT_TARGET_THREADS;
    *counter_fds = (CtCounterFds){
        .specs = specs,
        .target = target,
        .per_cpu = per_cpu,
        /* Listed once: a thread that starts later inherits its descriptors, and must not get a second set. */
        .threads = is_attached ? ct_target_threads(target) : g_array_new(false, false, sizeof(pid_t)),
        .list = g_array_new(false, false, sizeof(CtCounterFd)),
        .clocks = g_hash_table_new_full(hash_scope, scopes_equal, g_free, close_clock),
        .leaders = g_hash_table_new_full(hash_scope, scopes_equal, g_free, NULL),
    };
    g_array_set_clear_func(counter_fds->list, close_counter_fd);
    if (target->kind == CT_TARGET_COMMAND)
        g_array_append_val(counter_fds->threads, launched);
    g_autoptr(GPtrArray) refusals = open_events(counter_fds);
    if (counter_fds->left_to_first_rank)
        ct_notes_add(notes, "only the first rank on each host counts the uncore, which its ranks share.");
    if (needs_one && counter_fds->list->len == 0 && !counter_fds->left_to_first_rank) {
        ct_fail(error, CT_ERROR_UNAVAILABLE, "%s",
                refusals->len > 0 ? (const char *)refusals->pdata[0]
                : is_attached     ? "the target exited before it could be counted."
                                  : "none of these events exists on the CPUs asked for.");
        return NULL;
    }
    ct_notes_extend(notes, refusals);
    if (counter_fds->lost_kernel) {
        g_autofree char *cause = ct_refusal_of_kernel();
        ct_notes_add(notes, "only user code is counted, so events in the kernel are missing: %s", cause);
    }
    return g_steal_pointer(&counter_fds);
}

void ct_counter_fds_free(CtCounterFds *counter_fds)
{
    g_array_unref(counter_fds->threads);
    g_array_unref(counter_fds->list);
    g_hash_table_unref(counter_fds->clocks);
    g_hash_table_unref(counter_fds->leaders);
    g_free(counter_fds);
}

/* A clock starts after its descriptors, stops before them and is read before them. So a descriptor that has
 * had its counter all along never seems to have run for less than its clock. */
static void switch_clocks(const CtCounterFds *counter_fds, unsigned long request)
{
    GHashTableIter clocks;
    g_hash_table_iter_init(&clocks, counter_fds->clocks);
    for (void *fd; g_hash_table_iter_next(&clocks, NULL, &fd);)
        ioctl(GPOINTER_TO_INT(fd), request, 0);
}

void ct_counter_fds_start(const CtCounterFds *counter_fds)
{
    for (guint i = 0; i < counter_fds->list->len; i++) {
        const CtCounterFd *counter_fd = &g_array_index(counter_fds->list, CtCounterFd, i);
        if (counter_fd->needs_enabling)
            ioctl(counter_fd->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (counter_fds->target->kind != CT_TARGET_COMMAND || counter_fds->target->delay > 0)
        switch_clocks(counter_fds, PERF_EVENT_IOC_ENABLE);
}

void ct_counter_fds_stop(const CtCounterFds *counter_fds)
{
    switch_clocks(counter_fds, PERF_EVENT_IOC_DISABLE);
    for (guint i = 0; i < counter_fds->list->len; i++) {
        const CtCounterFd *counter_fd = &g_array_index(counter_fds->list, CtCounterFd, i);
        if (counter_fd->scope.group == CT_NO_GROUP)
            ioctl(counter_fd->fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

const GArray *ct_counter_fds_list(const CtCounterFds *counter_fds)
{
    return counter_fds->list;
}

bool ct_counter_fd_read(const CtCounterFd *counter_fd, CtPerfReading *reading)
{
    CtPerfReading clock;
    bool has_clock = counter_fd->clock >= 0 && ct_perf_read(counter_fd->clock, &clock);
    if (!ct_perf_read(counter_fd->fd, reading))
        return false;
    if (has_clock)
        reading->enabled = MAX(clock.running, reading->running);
    else if (counter_fd->scope.tid != CT_ANY_THREAD && counter_fd->scope.cpu != CT_ANY_CPU)
        reading->enabled = reading->running; /* it needs no counter, so it stopped only for being elsewhere */
    return true;
}
