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

struct CtMeters {
    const GPtrArray *specs;
    const CtTarget *target;
    bool per_cpu;
    GArray *threads; /* of pid_t */
    GArray *list;
    GHashTable *clocks;  /* site key to descriptor */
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

GArray *ct_meter_cpus(const CtEventSpec *spec, const CtTarget *target, bool per_cpu)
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

static void close_meter(void *meter)
{
    close(((CtMeter *)meter)->fd);
}

static void close_clock(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

static int find_at(GHashTable *table, CtPerfSite site)
{
    void *fd;
    return g_hash_table_lookup_extended(table, (int[]){site.tid, site.cpu}, NULL, &fd) ? GPOINTER_TO_INT(fd)
                                                                                       : -1;
}

static void keep_at(GHashTable *table, CtPerfSite site, int fd)
{
    g_hash_table_insert(table, g_memdup2((int[]){site.tid, site.cpu}, sizeof(int[2])), GINT_TO_POINTER(fd));
}

static guint hash_site(const void *key)
{
    const int *site = key;
    return (guint)site[0] * G_MAXUINT16 + (guint)site[1];
}

static gboolean sites_equal(const void *a, const void *b)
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
static int clock_at(CtMeters *meters, CtPerfSite site)
{
    int fd = find_at(meters->clocks, site);
    if (fd >= 0)
        return fd;
    struct perf_event_attr attr = ct_perf_dummy();
    choose_fields(meters->target, true, &attr);
    site.group = CT_NO_GROUP;
    if ((fd = ct_perf_open(&attr, site)) >= 0)
        keep_at(meters->clocks, site, fd);
    return fd;
}

/* Returns 0 or the errno. The first opening of an event settles `attr`. */
static int add_meter(CtMeters *meters, guint index, struct perf_event_attr *attr, CtPerfSite site,
                     bool is_first)
{
    const CtEventSpec *spec = meters->specs->pdata[index];
    CtMeter meter = {.spec = index, .site = site, .clock = -1};
    if (site.tid != CT_ANY_THREAD && site.cpu != CT_ANY_CPU && (spec->is_core || spec->group) &&
        (meter.clock = clock_at(meters, site)) < 0)
        return -meter.clock;
    attr->disabled = site.group == CT_NO_GROUP; /* members start and stop with their leader */
    meter.needs_enabling = attr->disabled && !attr->enable_on_exec;
    meter.fd = is_first ? ct_open_first(spec, attr, site) : ct_perf_open(attr, site);
    if (meter.fd < 0)
        return -meter.fd;
    g_array_append_val(meters->list, meter);
    if (spec->group && attr->disabled)
        keep_at(meters->leaders, site, meter.fd);
    return 0;
}

/* Gives it all its meters, or none and the reason. */
static char *open_event(CtMeters *meters, guint index)
{
    const CtEventSpec *spec = meters->specs->pdata[index];
    if (spec->is_uncore && !ct_rank_claim_host()) {
        meters->left_to_first_rank = true;
        return NULL;
    }
    bool follows_threads = !spec->is_uncore && meters->target->kind != CT_TARGET_CPUS;
    struct perf_event_attr attr = spec->attr;
    attr.precise_ip = 0; /* only samples have any */
    choose_fields(meters->target, follows_threads, &attr);
    g_autoptr(GArray) cpus = ct_meter_cpus(spec, meters->target, meters->per_cpu);
    guint before = meters->list->len;
    for (guint t = 0; t < (follows_threads ? meters->threads->len : 1); t++) {
        for (guint c = 0; c < (cpus ? cpus->len : 1); c++) {
            CtPerfSite site = {follows_threads ? g_array_index(meters->threads, pid_t, t) : CT_ANY_THREAD,
                               cpus ? g_array_index(cpus, int, c) : CT_ANY_CPU, CT_NO_GROUP};
            site.group = find_at(meters->leaders, site);
            int failure = add_meter(meters, index, &attr, site, meters->list->len == before);
            if (failure == 0 || failure == ESRCH)
                continue;
            char *cause = ct_refusal_explain(spec, &attr, site, failure);
            if (meters->list->len > before && site.group == CT_NO_GROUP)
                g_hash_table_remove_all(meters->leaders);
            g_array_set_size(meters->list, before);
            return cause;
        }
    }
    /* The kernel's clocks count all of a thread's time, whatever is excluded. */
    meters->lost_kernel |= ct_open_lost_kernel(spec, &attr) && !ct_event_is_timer(&attr);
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
                ct_notes_add(names, "'%s'", ((const CtEventSpec *)specs->pdata[j])->name);
        g_ptr_array_add(names, NULL);
        g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
        if (*list)
            ct_notes_add(sentences, "cannot count %s: %s", list, (const char *)causes->pdata[i]);
    }
    return sentences;
}

static GPtrArray *open_events(CtMeters *meters)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0, open_group = 0; i < meters->specs->len; i++) {
        unsigned group = ((const CtEventSpec *)meters->specs->pdata[i])->group;
        if (group != open_group)
            g_hash_table_remove_all(meters->leaders);
        open_group = group;
        g_ptr_array_add(causes, open_event(meters, i));
    }
    return describe_refusals(meters->specs, causes);
}

CtMeters *ct_meters_open(const GPtrArray *specs, const CtTarget *target, pid_t launched, bool per_cpu,
                         bool needs_one, GPtrArray *notes, GError **error)
{
    g_autoptr(CtMeters) meters = g_new(CtMeters, 1);
    bool is_attached = target->kind == CT_TARGET_PROCESSES || target->kind == CT_TARGET_THREADS;
    *meters = (CtMeters){
        .specs = specs,
        .target = target,
        .per_cpu = per_cpu,
        /* Listed once: a thread that starts later inherits its meters, and must not get a second set. */
        .threads = is_attached ? ct_target_threads(target) : g_array_new(false, false, sizeof(pid_t)),
        .list = g_array_new(false, false, sizeof(CtMeter)),
        .clocks = g_hash_table_new_full(hash_site, sites_equal, g_free, close_clock),
        .leaders = g_hash_table_new_full(hash_site, sites_equal, g_free, NULL),
    };
    g_array_set_clear_func(meters->list, close_meter);
    if (target->kind == CT_TARGET_COMMAND)
        g_array_append_val(meters->threads, launched);
    g_autoptr(GPtrArray) refusals = open_events(meters);
    if (meters->left_to_first_rank)
        ct_notes_add(notes, "only the first rank on each host counts the uncore, which its ranks share.");
    if (needs_one && meters->list->len == 0 && !meters->left_to_first_rank) {
        ct_fail(error, CT_ERROR_UNAVAILABLE, "%s",
                refusals->len > 0 ? (const char *)refusals->pdata[0]
                : is_attached     ? "the target exited before it could be counted."
                                  : "none of these events exists on the CPUs asked for.");
        return NULL;
    }
    ct_notes_extend(notes, refusals);
    if (meters->lost_kernel) {
        g_autofree char *cause = ct_refusal_of_kernel();
        ct_notes_add(notes, "only user code is counted, so events in the kernel are missing: %s", cause);
    }
    return g_steal_pointer(&meters);
}

void ct_meters_free(CtMeters *meters)
{
    g_array_unref(meters->threads);
    g_array_unref(meters->list);
    g_hash_table_unref(meters->clocks);
    g_hash_table_unref(meters->leaders);
    g_free(meters);
}

/* A clock starts after its meters, stops before them and is read before them. So a meter that has had its
 * counter all along never seems to have run for less than its clock. */
static void switch_clocks(const CtMeters *meters, unsigned long request)
{
    GHashTableIter clocks;
    g_hash_table_iter_init(&clocks, meters->clocks);
    for (void *fd; g_hash_table_iter_next(&clocks, NULL, &fd);)
        ioctl(GPOINTER_TO_INT(fd), request, 0);
}

void ct_meters_start(const CtMeters *meters)
{
    for (guint i = 0; i < meters->list->len; i++) {
        const CtMeter *meter = &g_array_index(meters->list, CtMeter, i);
        if (meter->needs_enabling)
            ioctl(meter->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (meters->target->kind != CT_TARGET_COMMAND || meters->target->delay > 0)
        switch_clocks(meters, PERF_EVENT_IOC_ENABLE);
}

void ct_meters_stop(const CtMeters *meters)
{
    switch_clocks(meters, PERF_EVENT_IOC_DISABLE);
    for (guint i = 0; i < meters->list->len; i++) {
        const CtMeter *meter = &g_array_index(meters->list, CtMeter, i);
        if (meter->site.group == CT_NO_GROUP)
            ioctl(meter->fd, PERF_EVENT_IOC_DISABLE, 0);
    }
}

const GArray *ct_meters_list(const CtMeters *meters)
{
    return meters->list;
}

bool ct_meter_read(const CtMeter *meter, CtPerfReading *reading)
{
    CtPerfReading clock;
    bool has_clock = meter->clock >= 0 && ct_perf_read(meter->clock, &clock);
    if (!ct_perf_read(meter->fd, reading))
        return false;
    if (has_clock)
        reading->enabled = MAX(clock.running, reading->running);
    else if (meter->site.tid != CT_ANY_THREAD && meter->site.cpu != CT_ANY_CPU)
        reading->enabled = reading->running; /* it needs no counter, so it stopped only for being elsewhere */
    return true;
}
