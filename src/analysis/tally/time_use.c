#include "analysis/tally/time_use.h"

#include "analysis/runs/repeats.h"
#include "analysis/tally/tally.h"
#include "base/clock.h"
#include "base/notes.h"

/* Many threads at work in one stretch do not make up for sleep in another, so stretches are judged apart.
 * Each is long against the kernel's ticks, in which it keeps its accounts. */
enum {
    MOST_STRETCHES = 100,
};
static const uint64_t SHORTEST_STRETCH = 200 * CT_NS_PER_MS;

static const double LEAST_KERNEL_TIME = 50e6;
static const double MOSTLY = 0.5;
static const double NEXT_TO_NONE = 0.02;

typedef struct {
    bool is_known;
    double total;
    double times[MOST_STRETCHES];   /* nanoseconds */
    double covered[MOST_STRETCHES]; /* by the readings of a level */
} Account;

static Account read_account(CtResult *result, CtId run, const char *name, const CtAxis *axis)
{
    CtId id = ct_result_find_event(result, run, name);
    const CtEvent *event = ct_result_event(result, id);
    Account account = {id && event->coverage > 0};
    g_autoptr(GPtrArray) entries = account.is_known ? ct_tally(result, id, &(CtScope){0, axis}) : NULL;
    for (guint i = 0; entries && i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        account.total += entry->value * event->scale;
        account.times[entry->key.bucket - 1] += entry->value * event->scale;
        account.covered[entry->key.bucket - 1] += entry->count;
    }
    return account;
}

static bool add_if_most(CtTimeShare *share, double part, double whole)
{
    bool is_most = part > MOSTLY * whole;
    if (is_most)
        *share = (CtTimeShare){share->part + MIN(part, whole), share->whole + whole, share->runs + 1};
    return is_most;
}

/* An idle CPU is no program asleep. */
static bool is_of_cpus(const CtRun *run)
{
    return g_str_has_prefix(run->command, "all CPUs") || g_str_has_prefix(run->command, "CPU ") ||
           g_str_has_prefix(run->command, "CPUs ");
}

void ct_time_use_add(CtTimeUse *use, CtResult *result, CtId run, uint64_t from, uint64_t to)
{
    const CtRun *about = ct_result_run(result, run);
    uint64_t start = ct_result_run_start(result, run);
    from = MAX(from, start);
    to = MIN(to, start + about->duration);
    if (ct_run_is_left_out(about) || ct_run_is_timing(result, run + 1) || to <= from)
        return;
    use->runs++;
    uint64_t edges[MOST_STRETCHES + 1];
    CtAxis axis = {CLAMP((to - from) / SHORTEST_STRETCH, 1, MOST_STRETCHES), edges};
    for (guint i = 0; i <= axis.count; i++)
        edges[i] = i == axis.count ? to : from + (to - from) / axis.count * i;
    Account cpu = read_account(result, run, "os.cpu-use", &axis);
    Account ready = read_account(result, run, "os.ready-time", &axis);
    Account kernel = read_account(result, run, "os.kernel-time", &axis);

    double elapsed = 0, asleep = 0;
    for (guint i = 0; i < axis.count; i++) {
        elapsed += cpu.covered[i];
        asleep += MAX(cpu.covered[i] - cpu.times[i] - ready.times[i], 0);
    }
    bool shows_sleep = ct_result_find_event(result, run, CT_WALL_CLOCK) || is_of_cpus(about);
    if (elapsed >= SHORTEST_STRETCH && !shows_sleep && add_if_most(&use->asleep, asleep, elapsed))
        use->may_have_been_ready |= !ready.is_known;
    if (kernel.total >= LEAST_KERNEL_TIME && cpu.is_known)
        add_if_most(&use->in_kernel, kernel.total, cpu.total);
    use->runs_in_user_code += kernel.is_known && kernel.total < NEXT_TO_NONE * cpu.total;
}

static char *subject_of(const CtTimeUse *use, const CtTimeShare *share)
{
    return share->runs == use->runs
               ? g_strdup("The program")
               : g_strdup_printf("In %u of the %u ranks or runs, the program", share->runs, use->runs);
}

void ct_time_use_add_notes(const CtTimeUse *use, GPtrArray *notes)
{
    g_autofree char *sleeper = subject_of(use, &use->asleep);
    g_autofree char *caller = subject_of(use, &use->in_kernel);
    if (use->asleep.runs > 0)
        ct_notes_add(notes,
                     "%s was %s for %.0f%% of %.2f s. Samples and counts show only the rest. "
                     "'clocktick record --wall -g' shows where it waited.",
                     sleeper,
                     use->may_have_been_ready ? "asleep, blocked or waiting for a CPU" : "asleep or blocked",
                     100 * use->asleep.part / use->asleep.whole, use->asleep.whole / use->asleep.runs / 1e9);
    if (use->in_kernel.runs > 0)
        ct_notes_add(notes, "%s spent %.0f%% of its CPU time in the kernel, on system calls and page faults.",
                     caller, 100 * use->in_kernel.part / use->in_kernel.whole);
}

bool ct_time_use_is_mostly(const CtTimeUse *use, const CtTimeShare *share)
{
    return share->runs > MOSTLY * use->runs;
}
