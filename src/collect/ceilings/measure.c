#include "collect/ceilings/measure.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/notes.h"
#include "base/proc.h"
#include "base/step.h"
#include "collect/ceilings/team.h"
#include "collect/os/affinity.h"
#include "collect/os/cgroup.h"
#include "collect/os/limits.h"
#include "events/host/caches.h"
#include "events/host/sysfs.h"

enum {
    KIB = 1024,
    MIB = KIB * KIB,
    /* A cache that adapts keeps part of a working set that is too large for it. */
    WANTED_MULTIPLE = 8,
    LEAST_MULTIPLE = 3,
    UNKNOWN_LAST_LEVEL = 64 * MIB,
    /* Touching more than this would take a thread seconds. */
    MOST_WANTED_BYTES = 1024 * MIB,
    /* Arrays a power of two apart would fight for the same sets. */
    STAGGER = 9 * CT_KERNEL_BLOCK,
    MOST_RUNS = 24,
    ROUNDS = 10,
    ENOUGH_QUIET_ROUNDS = 3,
};

static const double MOST_TEAM_SECONDS = 3.5;

/* Memory must be this much slower than the last level for times to tell which of them served a read. */
static const double TELLING_RATIO = 1.4;

/* A round is quiet if the threads ran together for this share of it, and other work took no more CPUs than a
 * few daemons do. */
static const double QUIET_SHARE = 0.7;
static const double OTHER_CPUS = 0.25, OTHER_SHARE = 0.02;

/* What one team is to run. */
typedef struct {
    CtKernelRun runs[MOST_RUNS];
    struct {
        CtCeiling ceiling;
        double amount; /* FLOPs or bytes, for a block */
        double read;   /* the bytes of it that come from memory */
    } meanings[MOST_RUNS];
    size_t count;
    size_t bytes; /* for each thread, as are these two */
    size_t last_level;
    size_t cached; /* the working set for that level */
} Plan;

GArray *ct_ceilings_cpus(void)
{
    g_autoptr(GArray) allowed = ct_affinity_cpus();
    g_autoptr(GHashTable) cores = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GArray *cpus = g_array_new(false, false, sizeof(int));
    double quota = fmax(ct_cgroup_cpu_quota(), 1);
    for (guint i = 0; i < allowed->len && cpus->len + 1 <= quota; i++) {
        int cpu = g_array_index(allowed, int, i);
        char *core = ct_sysfs_read("devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        if (!core || g_hash_table_add(cores, core))
            g_array_append_val(cpus, cpu);
    }
    return cpus;
}

/* The least and the most of a level that any of the threads has to itself. */
typedef struct {
    size_t least, most;
} Share;

static Share share_of(const GArray *cpus, CtHostCacheLevel level)
{
    g_autofree CtHostCache *caches = g_new(CtHostCache, cpus->len);
    for (guint i = 0; i < cpus->len; i++)
        caches[i] = ct_host_cache(g_array_index(cpus, int, i), level);
    Share share = {SIZE_MAX, 0};
    for (guint i = 0; i < cpus->len; i++) {
        size_t sharers = 0;
        for (guint other = 0; other < cpus->len; other++)
            sharers += caches[other].first_sharer == caches[i].first_sharer;
        share =
            (Share){MIN(share.least, caches[i].size / sharers), MAX(share.most, caches[i].size / sharers)};
    }
    return share;
}

/* Measuring must neither get the job killed nor push others' data out to swap. */
static size_t spare_memory(void)
{
    g_autofree char *text = ct_proc_read("meminfo");
    const char *line = text ? strstr(text, "MemAvailable:") : NULL;
    uint64_t available = line ? KIB * g_ascii_strtoull(strchr(line, ':') + 1, NULL, 10) : UINT64_MAX;
    uint64_t room = ct_cgroup_memory_room();
    return ct_limits_fit_memory(MIN(available, room) / 2);
}

static size_t whole_blocks(size_t bytes)
{
    return bytes / CT_KERNEL_BLOCK * CT_KERNEL_BLOCK;
}

static void add_run(Plan *plan, CtKernelRun run, CtCeiling ceiling, double amount, double read)
{
    if (!run.kernel || run.bytes == 0)
        return;
    plan->runs[plan->count] = run;
    plan->meanings[plan->count++] = (typeof(*plan->meanings)){ceiling, amount, read};
}

static void plan_arithmetic(Plan *plan)
{
    unsigned flops;
    for (CtCeiling ceiling = 0; !ct_ceiling_is_bandwidth(ceiling); ceiling++) {
        CtKernel *kernel =
            ct_kernel_of_arithmetic(ceiling % CT_WIDTH_COUNT, ceiling < CT_CEILING_SINGLE, &flops);
        add_run(plan, (CtKernelRun){kernel, plan->bytes}, ceiling, flops, 0);
    }
    CtKernel *kernel = ct_kernel_without_fusing(&flops);
    add_run(plan, (CtKernelRun){kernel, plan->bytes}, CT_CEILING_UNFUSED, flops, 0);
}

static void plan_cache(Plan *plan, CtCeiling ceiling, size_t bytes)
{
    add_run(plan, (CtKernelRun){ct_kernel_of_access(CT_ACCESS_LOAD), whole_blocks(bytes)}, ceiling,
            CT_KERNEL_BLOCK, 0);
    plan->bytes = MAX(plan->bytes, whole_blocks(bytes));
}

/* No one pattern is the fastest on every CPU. */
static void plan_memory(Plan *plan, size_t bytes)
{
    static const struct {
        size_t arrays, read, written;
    } patterns[CT_ACCESS_COUNT] = {
        [CT_ACCESS_LOAD] = {1, 1, 0},
        [CT_ACCESS_LOAD_FOUR] = {4, 4, 0},
        [CT_ACCESS_UPDATE] = {1, 1, 1},
        [CT_ACCESS_TRIAD] = {3, 3, 1},
    };
    for (CtAccessPattern pattern = 0; pattern < CT_ACCESS_COUNT; pattern++) {
        size_t each = whole_blocks(bytes / patterns[pattern].arrays) - STAGGER;
        double read = (double)patterns[pattern].read * CT_KERNEL_BLOCK;
        double written = (double)patterns[pattern].written * CT_KERNEL_BLOCK;
        add_run(plan, (CtKernelRun){ct_kernel_of_access(pattern), each, each}, CT_CEILING_MEMORY,
                read + written, written > 0 ? 0 : read);
    }
    plan->bytes = MAX(plan->bytes, whole_blocks(bytes));
}

static Plan make_plan(const GArray *cpus, GPtrArray *notes)
{
    Share l1 = share_of(cpus, CT_HOST_L1), l2 = share_of(cpus, CT_HOST_L2), l3 = share_of(cpus, CT_HOST_L3);
    Plan plan = {.bytes = MIB};
    plan_arithmetic(&plan);
    plan_cache(&plan, CT_CEILING_L1, l1.least / 2);
    plan_cache(&plan, CT_CEILING_L2, l2.least / 2);
    /* A virtual machine reports a whole socket's last level, and has only a part of it. */
    plan.last_level = l3.least;
    plan.cached = l3.least > 0 ? MIN(WANTED_MULTIPLE * l2.least, l2.least + l3.least / 2) : 0;
    plan_cache(&plan, CT_CEILING_LLC, plan.cached);
    if (l1.least == 0 || l2.least == 0)
        ct_notes_add(notes, "this machine does not tell the sizes of its caches, so they have no ceilings.");

    size_t cached = l2.most > 0 ? MAX(l2.most + l3.most, MIB) : UNKNOWN_LAST_LEVEL / cpus->len + MIB;
    size_t wanted = CLAMP(MOST_WANTED_BYTES, LEAST_MULTIPLE * cached, WANTED_MULTIPLE * cached);
    size_t spare = spare_memory() / cpus->len;
    if (spare >= LEAST_MULTIPLE * cached)
        plan_memory(&plan, MIN(wanted, spare));
    else
        ct_notes_add(notes,
                     "memory has no ceiling, since too little of it is free, or allowed to this process, to "
                     "fill the caches %d times over.",
                     LEAST_MULTIPLE);
    return plan;
}

static double seconds_on(clockid_t clock)
{
    return (double)ct_clock_read(clock) / CT_NS_PER_SECOND;
}

/* The CPU time so far of everything but this process, with what the hypervisor took. */
static double seconds_of_others(void)
{
    enum {
        IDLE = 3,
        IOWAIT,
        STEAL = 7
    };
    g_autofree char *text = ct_proc_read("stat");
    double ticks = 0;
    char *at = text ? strchr(text, ' ') : NULL;
    for (int field = 0; at && field <= STEAL; field++) {
        double amount = g_ascii_strtod(at, &at);
        ticks += field == IDLE || field == IOWAIT ? 0 : amount;
    }
    return ticks / (double)sysconf(_SC_CLK_TCK) - seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

static void note_rates(const Plan *plan, int round, double rates[CT_CEILING_COUNT][ROUNDS])
{
    for (size_t i = 0; i < plan->count; i++) {
        double *rate = &rates[plan->meanings[i].ceiling][round],
               *reading = &rates[CT_CEILING_MEMORY_READ][round];
        *rate = fmax(*rate, plan->runs[i].rate * plan->meanings[i].amount);
        *reading = fmax(*reading, plan->runs[i].rate * plan->meanings[i].read);
    }
}

/* A core's own ceilings are the best of the rounds, since whatever else happens can only lower them. Memory
 * is shared with a host's other guests, and the moment when they all pause is nothing that a program can keep
 * up, so it takes the upper quartile. */
static double choose_rate(CtCeiling ceiling, double rates[ROUNDS])
{
    bool is_memory = ceiling == CT_CEILING_MEMORY_READ || ceiling == CT_CEILING_MEMORY;
    return ct_rates_quantile(rates, ROUNDS, is_memory ? 0.75 : 1);
}

/* The largest working set that is read nearer to the last level's speed than to memory's. */
static double find_usable_size(const CtTeam *team, const Plan *plan)
{
    double near = ct_team_time_reading(team, plan->cached), far = ct_team_time_reading(team, plan->bytes);
    if (far < TELLING_RATIO * near)
        return 0;
    size_t size = plan->last_level;
    while (size > plan->cached && ct_team_time_reading(team, size) > (near + far) / 2)
        size = size / 4 * 3;
    return (double)MAX(size, plan->cached);
}

static bool measure_team(const GArray *cpus, GPtrArray *notes, CtCeilings *ceilings, GError **error)
{
    double deadline = seconds_on(CLOCK_MONOTONIC) + MOST_TEAM_SECONDS;
    Plan plan = make_plan(cpus, notes);
    g_autoptr(CtTeam) team = ct_team_new(cpus, plan.bytes, error);
    if (!team)
        return false;
    double most_others = OTHER_CPUS + OTHER_SHARE * (double)sysconf(_SC_NPROCESSORS_ONLN);
    double rates[CT_CEILING_COUNT][ROUNDS] = {0};
    int quiet = 0;
    for (int round = 0;
         round < ROUNDS && (round < ENOUGH_QUIET_ROUNDS || seconds_on(CLOCK_MONOTONIC) < deadline); round++) {
        double start = seconds_on(CLOCK_MONOTONIC), others = seconds_of_others(), together;
        if (!ct_team_run(team, plan.runs, plan.count, &together, error))
            return false;
        others = (seconds_of_others() - others) / (seconds_on(CLOCK_MONOTONIC) - start);
        quiet += together >= QUIET_SHARE && others <= most_others;
        note_rates(&plan, round, rates);
    }
    double *chosen = cpus->len > 1 ? ceilings->all : ceilings->one;
    for (CtCeiling ceiling = 0; ceiling < CT_CEILING_COUNT; ceiling++)
        chosen[ceiling] = choose_rate(ceiling, rates[ceiling]);
    ceilings->was_busy |= quiet < ENOUGH_QUIET_ROUNDS;
    if (cpus->len == 1 && !ceilings->was_busy && chosen[CT_CEILING_LLC] > 0 && chosen[CT_CEILING_MEMORY] > 0)
        ceilings->llc_size = find_usable_size(team, &plan);
    return true;
}

bool ct_ceilings_measure(const GArray *cpus, GPtrArray *notes, CtCeilings *ceilings, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("measuring ceilings");
    *ceilings = (CtCeilings){.threads = cpus->len};
    g_autoptr(GArray) first = g_array_append_vals(g_array_new(false, false, sizeof(int)), cpus->data, 1);
    if (!measure_team(first, notes, ceilings, error))
        return false;
    if (cpus->len > 1)
        return measure_team(cpus, notes, ceilings, error);
    memcpy(ceilings->all, ceilings->one, sizeof ceilings->all);
    return true;
}
