#include "analysis/parallel/host_clocks.h"

#include <math.h>

#include "base/notes.h"
#include "base/order.h"

/* Samples place a moment no better than this. */
static const double RESOLUTION = 2e6;

/* One moment alone is believed only if it is so far off that no MPI_Init would be. */
static const double SURELY_THE_CLOCK = 1e9;

typedef enum {
    START_UP,
    SHUTDOWN,
    MOMENT_COUNT,
} Moment;

typedef struct {
    const char *name;
    double left[MOMENT_COUNT]; /* when its last rank did; NAN if none was seen to */
    double ahead;              /* what its clock is corrected by */
} Host;

static const char *host_of(const CtParallelProcess *process)
{
    return ct_result_run(process->result, process->run)->host;
}

static void find_hosts(const CtParallelJob *job, GHashTable *by_name, GPtrArray *hosts)
{
    for (guint i = 0; i < job->processes->len; i++) {
        const CtParallelProcess *process = job->processes->pdata[i];
        Host *host = g_hash_table_lookup(by_name, host_of(process));
        if (!host) {
            host = g_memdup2(&(Host){host_of(process), {NAN, NAN}}, sizeof *host);
            g_hash_table_insert(by_name, (void *)host->name, host);
            g_ptr_array_add(hosts, host);
        }
        host->left[START_UP] = fmax(host->left[START_UP], (double)process->start_up_end ?: NAN);
        host->left[SHUTDOWN] = fmax(host->left[SHUTDOWN], (double)process->shutdown_end ?: NAN);
    }
}

static int compare_start_ups(const void *left, const void *right)
{
    double a = (*(Host *const *)left)->left[START_UP], b = (*(Host *const *)right)->left[START_UP];
    return CT_COMPARE(!!isnan(a), !!isnan(b)) ?: CT_COMPARE(a, b);
}

static double correction(const Host *host, const Host *reference)
{
    double early = host->left[START_UP] - reference->left[START_UP];
    double late = host->left[SHUTDOWN] - reference->left[SHUTDOWN];
    if (isnan(early) || isnan(late)) {
        double only = fmax(early, late);
        return fabs(only) > SURELY_THE_CLOCK ? only : 0;
    }
    bool is_consistent = fabs(early - late) < fmin(fabs(early), fabs(late));
    return is_consistent && fabs(early) > RESOLUTION ? early : 0;
}

/* How far apart the hosts seem at that moment once corrected, or NAN unless all were seen at it. */
static double spread_at(const GPtrArray *hosts, Moment moment)
{
    double least = INFINITY, most = -INFINITY;
    for (guint i = 0; i < hosts->len; i++) {
        const Host *host = hosts->pdata[i];
        if (isnan(host->left[moment]))
            return NAN;
        least = MIN(least, host->left[moment] - host->ahead);
        most = MAX(most, host->left[moment] - host->ahead);
    }
    return most - least;
}

static void move_process(CtParallelProcess *process, int64_t by)
{
    uint64_t *times[] = {&process->first,        &process->last,           &process->first_in_openmp,
                         &process->start_up_end, &process->shutdown_start, &process->shutdown_end};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        *times[i] += *times[i] ? by : 0;
}

static double start_of(const CtParallelProcess *process, GHashTable *by_name)
{
    const Host *host = g_hash_table_lookup(by_name, host_of(process));
    return (double)ct_result_run_start(process->result, process->run) - host->ahead;
}

/* The axis still starts with the first rank. */
static void move_runs(const CtParallelJob *job, GHashTable *by_name)
{
    CtParallelProcess **processes = (CtParallelProcess **)job->processes->pdata;
    g_autofree double *starts = g_new(double, job->processes->len);
    double origin = INFINITY;
    for (guint i = 0; i < job->processes->len; i++)
        origin = fmin(origin, starts[i] = start_of(processes[i], by_name));
    for (guint i = 0; i < job->processes->len; i++) {
        starts[i] = fmin(starts[i] - origin, (double)(G_MAXINT64 / 2));
        move_process(processes[i],
                     (uint64_t)starts[i] - ct_result_run_start(processes[i]->result, processes[i]->run));
    }
    for (guint i = 0; i < job->processes->len; i++)
        ct_result_set_run_start(processes[i]->result, processes[i]->run, (uint64_t)starts[i]);
}

static void add_note(const GPtrArray *hosts, const Host *worst, GPtrArray *notes)
{
    double at_start_up = spread_at(hosts, START_UP), at_shutdown = spread_at(hosts, SHUTDOWN);
    g_autofree char *corrected =
        worst ? g_strdup_printf("The hosts' clocks differ, that of %s by %.0f ms, and have been corrected. ",
                                worst->name, fabs(worst->ahead) / 1e6)
              : g_strdup("");
    /* A moment that a correction was taken from cannot also check it. */
    double spread =
        worst && (isnan(at_start_up) || isnan(at_shutdown)) ? NAN : fmax(at_start_up, at_shutdown);
    if (isnan(spread)) {
        ct_notes_add(
            notes,
            "%sHow well the %u hosts share one time axis could not be checked, which takes MPI_Init and "
            "MPI_Finalize. If they differ by more than a wait lasts, wait-caused names the wrong code.",
            corrected, hosts->len);
        return;
    }
    const char *calls = isnan(at_shutdown)   ? "MPI_Init"
                        : isnan(at_start_up) ? "MPI_Finalize"
                                             : "MPI_Init and MPI_Finalize";
    ct_notes_add(
        notes,
        "%sThe %u hosts share one time axis to within about %.0f ms, going by when their ranks left %s. "
        "For waits shorter than that, wait-caused may name the wrong code.",
        corrected, hosts->len, ceil(MAX(spread, RESOLUTION) / 1e6), calls);
}

void ct_host_clocks_align(const CtParallelJob *job, GPtrArray *notes)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    find_hosts(job, by_name, hosts);
    if (hosts->len < 2)
        return;
    g_ptr_array_sort(hosts, compare_start_ups);
    const Host *median = hosts->pdata[(hosts->len - 1) / 2], *worst = NULL;
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        host->ahead = correction(host, median);
        worst = fabs(host->ahead) > (worst ? fabs(worst->ahead) : 0) ? host : worst;
    }
    if (worst)
        move_runs(job, by_name);
    add_note(hosts, worst, notes);
}
