/* Time is cut into slots that every thread knows from the clock, so none waits for another. Each credits its
 * work to the slots in which it was done. A slot counts only if no thread was off its CPU in it, and a run's
 * rate is the median of those. So it is what the threads did at once, and no sum of what each did alone. */
#include "collect/ceilings/team.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/order.h"
#include "base/thread.h"
#include "collect/os/affinity.h"

enum {
    SLOTS = 28,
    FEWEST_SLOTS = 3,
    FEWEST_SWEEPS = 3,
    LEAST_TIMED_BYTES = 512 * 1024 * 1024,
    /* In nanoseconds. The clock is read after each piece of work, and one that takes long was interrupted. */
    SLOT = 500 * 1000,
    SHORTEST_PIECE = 20 * 1000,
    LONGEST_PIECE = 200 * 1000,
    TIME_TO_START = 200 * 1000, /* for each thread */
};

/* Its bytes are near 1 as a double, and near 2 and -0.1 as floats. */
static const double ORDINARY_NUMBER = 1.0 + 0x0.00000bdcccccdp0;

typedef struct {
    CtTeam *team;
    int cpu;
    char *data;
    double (*blocks)[SLOTS]; /* for each run; NAN where it was interrupted */
} Member;

struct CtTeam {
    Member *members;
    guint count;
    size_t bytes;

    const CtKernelRun *runs;
    size_t run_count;
    uint64_t start;
};

static uint64_t now(void)
{
    return ct_clock_read(CLOCK_MONOTONIC);
}

static void take_place(const Member *member)
{
    g_autoptr(GArray) cpus = g_array_append_val(g_array_new(false, false, sizeof(int)), member->cpu);
    ct_affinity_narrow(&(CtAffinity){0}, member->team->count > 1 ? cpus : NULL);
}

/* The thread that first touches a page gets it from its own NUMA node. */
static void *fill(void *data)
{
    const Member *member = data;
    take_place(member);
    for (size_t i = 0; i < CT_KERNEL_BLOCK; i += sizeof ORDINARY_NUMBER)
        memcpy(member->data + i, &ORDINARY_NUMBER, sizeof ORDINARY_NUMBER);
    for (size_t i = CT_KERNEL_BLOCK; i < member->team->bytes; i += CT_KERNEL_BLOCK)
        memcpy(member->data + i, member->data, CT_KERNEL_BLOCK);
    return NULL;
}

/* The times are from the start of the run. */
static void credit(double slots[SLOTS], uint64_t from, uint64_t to, double blocks)
{
    double rate = to - from > LONGEST_PIECE ? NAN : blocks / (double)MAX(to - from, 1);
    for (uint64_t slot = from / SLOT; slot < SLOTS && slot * SLOT < to; slot++)
        slots[slot] += rate * (double)(MIN(to, (slot + 1) * SLOT) - MAX(from, slot * SLOT));
}

static void make_run(const Member *member, const CtKernelRun *run, uint64_t start, double slots[SLOTS])
{
    size_t piece = CT_KERNEL_BLOCK, done = 0;
    for (uint64_t before = 0, after = 0; after < (uint64_t)SLOTS * SLOT; before = after) {
        CtSweep sweep = {member->data + done, MIN(piece, run->bytes - done), run->apart,
                         done == 0 ? MAX(piece / run->bytes, 1) : 1};
        run->kernel(&sweep);
        after = now() - start;
        size_t blocks = sweep.sweeps * sweep.bytes / CT_KERNEL_BLOCK;
        credit(slots, before, after, (double)blocks);
        if (after - before < SHORTEST_PIECE && 2 * blocks * CT_KERNEL_BLOCK > piece)
            piece *= 2;
        done = (done + sweep.bytes) % run->bytes;
    }
}

static void *make_runs(void *data)
{
    const Member *member = data;
    const CtTeam *team = member->team;
    take_place(member);
    for (size_t i = 0; i < team->run_count; i++) {
        uint64_t start = team->start + i * SLOTS * SLOT;
        while (now() < start)
            continue;
        make_run(member, &team->runs[i], start, member->blocks[i]);
    }
    return NULL;
}

static bool run_members(CtTeam *team, GThreadFunc function, GError **error)
{
    g_autofree GThread **threads = g_new(GThread *, team->count);
    guint started = 0;
    while (started < team->count &&
           (threads[started] = ct_thread_new("ceilings", function, &team->members[started], error)))
        started++;
    for (guint i = 0; i < started; i++)
        g_thread_join(threads[i]);
    return started == team->count;
}

CtTeam *ct_team_new(const GArray *cpus, size_t bytes, GError **error)
{
    g_autoptr(CtTeam) team = g_new(CtTeam, 1);
    *team = (CtTeam){g_new0(Member, cpus->len), .bytes = bytes};
    for (guint i = 0; i < cpus->len; i++) {
        char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED) {
            ct_fail_errno(error, "cannot get %zu bytes for each of %u threads", bytes, cpus->len);
            return NULL;
        }
        team->members[team->count++] = (Member){team, g_array_index(cpus, int, i), data};
    }
    return run_members(team, fill, error) ? g_steal_pointer(&team) : NULL;
}

void ct_team_free(CtTeam *team)
{
    for (guint i = 0; i < team->count; i++) {
        munmap(team->members[i].data, team->bytes);
        g_free(team->members[i].blocks);
    }
    g_free(team->members);
    g_free(team);
}

double ct_team_time_reading(const CtTeam *team, size_t bytes)
{
    CtSweep sweep = {team->members->data, bytes / CT_KERNEL_BLOCK * CT_KERNEL_BLOCK, .sweeps = 1};
    double least = INFINITY;
    for (size_t done = 0; done < FEWEST_SWEEPS * bytes || done < LEAST_TIMED_BYTES; done += bytes) {
        uint64_t start = ct_clock_read(CLOCK_THREAD_CPUTIME_ID);
        ct_kernel_of_access(CT_ACCESS_LOAD)(&sweep);
        least = fmin(least, (double)(ct_clock_read(CLOCK_THREAD_CPUTIME_ID) - start));
    }
    return least / CT_NS_PER_SECOND / (double)sweep.bytes;
}

static int compare_rates(const void *left, const void *right)
{
    return CT_COMPARE(*(const double *)left, *(const double *)right);
}

double ct_rates_quantile(double *rates, size_t count, double quantile)
{
    qsort(rates, count, sizeof *rates, compare_rates);
    size_t first = CT_PARTITION_POINT(i, count, rates[i] == 0);
    return rates[MIN(first + (size_t)(quantile * (double)(count - first)), count - 1)];
}

/* Gives the number of slots that counted. */
static int find_rate(const CtTeam *team, size_t run, double *rate)
{
    double sums[SLOTS];
    int count = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        sums[count] = 0;
        for (guint i = 0; i < team->count; i++)
            sums[count] += team->members[i].blocks[run][slot];
        count += !isnan(sums[count]);
    }
    *rate = count >= FEWEST_SLOTS ? ct_rates_quantile(sums, count, 0.5) * CT_NS_PER_SECOND / SLOT : 0;
    return count;
}

bool ct_team_run(CtTeam *team, CtKernelRun *runs, size_t count, double *together, GError **error)
{
    for (guint i = 0; i < team->count; i++) {
        g_free(team->members[i].blocks);
        team->members[i].blocks = g_malloc0_n(count, sizeof(double[SLOTS]));
    }
    team->runs = runs;
    team->run_count = count;
    team->start = now() + (uint64_t)team->count * TIME_TO_START;
    if (!run_members(team, make_runs, error))
        return false;
    *together = 0;
    for (size_t i = 0; i < count; i++)
        *together += find_rate(team, i, &runs[i].rate) / (double)(count * SLOTS);
    return true;
}
