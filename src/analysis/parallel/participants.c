#include "analysis/parallel/participants.h"

#include "analysis/parallel/wall_scan.h"
#include "base/order.h"

/* Rules of thumb, as shares of a thread's life. */
static const double MOSTLY = 0.75, HARDLY = 0.05;

typedef struct {
    CtParallelProcess seen; /* as if it were a process of its own */
    const CtThread *about;
    double life;
    double running;
    double in_program;
    double on_locks; /* part of that */
    /* Time off the CPU is placed only roughly, so samples limit when start-up ended and shutdown began. */
    bool ran_start_up, ran_shutdown;
    uint64_t first_after_start_up;
    uint64_t last_before_shutdown;
} Thread;

typedef struct {
    Thread *threads; /* by id */
    CtId event;
    bool has_stacks;
} Reading;

/* The threads of one process, and what they add up to. */
typedef struct {
    Thread **threads;
    guint count;
    CtParallelProcess sum;
    double running;
} Candidate;

static void lower(uint64_t *earliest, uint64_t time)
{
    *earliest = !*earliest || (time && time < *earliest) ? time : *earliest;
}

static void see_running(Thread *thread, const CtThreadTime *time)
{
    thread->running += (double)time->measurement->value;
    if (time->measurement->stack_end == CT_STACK_NONE)
        return;
    CtActivity activity = time->class.activity;
    thread->ran_start_up |= activity == CT_IN_START_UP;
    thread->ran_shutdown |= activity == CT_IN_SHUTDOWN;
    if (activity == CT_IN_START_UP)
        thread->first_after_start_up = 0;
    else if (thread->ran_start_up && time->measurement->stack_end == CT_STACK_COMPLETE)
        lower(&thread->first_after_start_up, time->from);
    if (!thread->ran_shutdown)
        thread->last_before_shutdown = time->to;
}

static void settle(Thread *thread)
{
    CtParallelProcess *seen = &thread->seen;
    if (seen->start_up_end)
        lower(&seen->start_up_end, thread->first_after_start_up);
    if (thread->ran_shutdown)
        seen->shutdown_start = MAX(seen->shutdown_start, thread->last_before_shutdown);
}

static void see(const CtThreadTime *time, void *data)
{
    Reading *reading = data;
    const CtMeasurement *measurement = time->measurement;
    Thread *thread = &reading->threads[measurement->thread];
    CtParallelProcess *seen = &thread->seen;
    reading->has_stacks |= measurement->stack_end != CT_STACK_NONE;
    if (measurement->state == CT_STATE_RUNNING)
        see_running(thread, time);
    double in_program = time->class.activity == CT_IN_PROGRAM ? (double)measurement->value : 0;
    thread->life += (double)measurement->value;
    thread->in_program += in_program;
    thread->on_locks += measurement->state == CT_STATE_LOCK ? in_program : 0;
    seen->event = reading->event;
    seen->calls_mpi |= time->class.calls_mpi;
    seen->uses_openmp |= time->class.uses_openmp;
    lower(&seen->first, MAX(time->from, 1));
    seen->last = MAX(seen->last, time->to);
    /* Short waits lie somewhere in their span, so they show only this much for certain. */
    uint64_t length = MIN((uint64_t)measurement->value, time->to - time->from);
    uint64_t start = MAX(time->to - length, 1), end = time->from + length;
    if (time->class.uses_openmp)
        lower(&seen->first_in_openmp, start);
    if (time->class.activity == CT_IN_START_UP)
        seen->start_up_end = MAX(seen->start_up_end, end);
    if (time->class.activity == CT_IN_SHUTDOWN) {
        lower(&seen->shutdown_start, start);
        seen->shutdown_end = MAX(seen->shutdown_end, end);
    }
}

static int compare_processes(const void *left, const void *right)
{
    const Thread *a = *(Thread *const *)left, *b = *(Thread *const *)right;
    return CT_COMPARE(a->seen.event, b->seen.event)
               ?: CT_COMPARE(a->about->pid, b->about->pid)
                      ?: CT_COMPARE(a->about->pid_generation, b->about->pid_generation);
}

static void add_thread(Candidate *candidate, const Thread *thread)
{
    CtParallelProcess *sum = &candidate->sum;
    const CtParallelProcess *seen = &thread->seen;
    candidate->count++;
    candidate->running += thread->running;
    sum->calls_mpi |= seen->calls_mpi;
    sum->uses_openmp |= seen->uses_openmp;
    lower(&sum->first, seen->first);
    lower(&sum->first_in_openmp, seen->first_in_openmp);
    lower(&sum->shutdown_start, seen->shutdown_start);
    sum->last = MAX(sum->last, seen->last);
    sum->start_up_end = MAX(sum->start_up_end, seen->start_up_end);
    sum->shutdown_end = MAX(sum->shutdown_end, seen->shutdown_end);
}

static GArray *find_candidates(GPtrArray *threads)
{
    g_ptr_array_sort(threads, compare_processes);
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    for (guint i = 0; i < threads->len; i++) {
        Thread **thread = (Thread **)&threads->pdata[i];
        if (i == 0 || compare_processes(thread - 1, thread) != 0)
            g_array_append_vals(candidates, &(Candidate){thread, .sum = (*thread)->seen}, 1);
        add_thread(&g_array_index(candidates, Candidate, candidates->len - 1), *thread);
    }
    return candidates;
}

static int compare_times(const void *left, const void *right)
{
    return CT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* A runtime ends threads and starts others when the size of its team changes. */
static guint most_at_one_time(GArray *starts, GArray *ends)
{
    g_array_sort(starts, compare_times);
    g_array_sort(ends, compare_times);
    guint most = 1;
    for (guint started = 0, ended = 0; started < starts->len; started++) {
        while (ended < started &&
               g_array_index(ends, uint64_t, ended) <= g_array_index(starts, uint64_t, started))
            ended++;
        most = MAX(most, started + 1 - ended);
    }
    return most;
}

/* Such as a main thread that joins the one at work, or the finished stage of a pipeline. */
static bool is_dormant(const Thread *thread)
{
    return !thread->seen.calls_mpi && thread->on_locks > MOSTLY * thread->life;
}

static bool hardly_works(const Thread *thread)
{
    return !thread->seen.calls_mpi && thread->in_program < HARDLY * thread->life;
}

/* Those that use MPI or OpenMP; the main thread may never have been seen to. Dormant ones are left out if
 * others are at work, and so is the idle pool that such a thread leaves behind. */
static GPtrArray *choose_threads(const Candidate *candidate)
{
    GPtrArray *chosen = g_ptr_array_new();
    bool has_active = false, has_dormant_team = false;
    for (guint i = 0; i < candidate->count; i++) {
        Thread *thread = candidate->threads[i];
        bool is_main = thread->about->tid == thread->about->pid;
        if (!thread->seen.calls_mpi && !thread->seen.uses_openmp && !(is_main && !candidate->sum.calls_mpi))
            continue;
        g_ptr_array_add(chosen, thread);
        has_active |= !is_dormant(thread) && !hardly_works(thread);
        has_dormant_team |= is_dormant(thread) && thread->seen.uses_openmp;
    }
    for (guint i = chosen->len; has_active && i-- > 0;)
        if (is_dormant(chosen->pdata[i]) || (has_dormant_team && hardly_works(chosen->pdata[i])))
            g_ptr_array_remove_index_fast(chosen, i);
    return chosen;
}

static void admit(CtSurvey *survey, const Candidate *candidate, CtParallelProcess **owners)
{
    CtParallelProcess *process = g_memdup2(&candidate->sum, sizeof *process);
    g_ptr_array_add(survey->processes, process);
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GPtrArray) chosen = choose_threads(candidate);
    for (guint i = 0; i < chosen->len; i++) {
        const Thread *thread = chosen->pdata[i];
        owners[thread->seen.thread] = process;
        g_array_append_val(starts, thread->seen.first);
        g_array_append_val(ends, thread->seen.last);
    }
    process->threads = most_at_one_time(starts, ends);
}

/* Of one run. The rank that the others wait for is the one least likely to be seen in MPI, if the recording
 * missed the start-up. */
static void choose(CtSurvey *survey, const Candidate *first, const Candidate *end, CtParallelProcess **owners)
{
    const Candidate *in_mpi = NULL, *busiest = first;
    bool has_start_up = false, has_openmp = false;
    for (const Candidate *candidate = first; candidate < end; candidate++) {
        in_mpi = candidate->sum.calls_mpi ? candidate : in_mpi;
        busiest = candidate->running > busiest->running ? candidate : busiest;
        has_start_up |= candidate->sum.start_up_end > 0;
        has_openmp |= candidate->sum.uses_openmp;
    }
    bool is_rank = ct_process_rank(&first->sum) >= 0;
    for (const Candidate *candidate = first; candidate < end; candidate++) {
        bool is_sibling =
            in_mpi && !is_rank && !has_start_up &&
            g_str_equal((*candidate->threads)->about->process_name, (*in_mpi->threads)->about->process_name);
        bool takes_part = in_mpi       ? candidate->sum.calls_mpi || is_sibling
                          : has_openmp ? candidate->sum.uses_openmp
                                       : is_rank && candidate == busiest;
        if (takes_part)
            admit(survey, candidate, owners);
    }
}

bool ct_participants_add(CtSurvey *survey, CtResult *result, guint index)
{
    CtId count = ct_result_count(result, CT_THREADS);
    CtParallelProcess **owners = g_new0(CtParallelProcess *, count + 1);
    g_ptr_array_add(survey->owners, (void *)owners);
    g_autofree Thread *threads = g_new0(Thread, count + 1);
    Reading reading = {threads};
    for (CtId run = 1; run <= ct_result_count(result, CT_RUNS); run++) {
        reading.event = ct_result_find_event(result, run, CT_WALL_CLOCK);
        if (reading.event && ct_result_run(result, run)->repetition == 0)
            ct_wall_scan(survey->classifier, result, reading.event, see, &reading);
    }
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    for (CtId id = 1; reading.has_stacks && id <= count; id++) {
        CtParallelProcess *seen = &threads[id].seen;
        threads[id].about = ct_result_thread(result, id);
        seen->result = result;
        seen->result_index = index;
        seen->run = ct_result_event(result, seen->event)->run;
        seen->thread = id;
        settle(&threads[id]);
        if (seen->event)
            g_ptr_array_add(measured, &threads[id]);
    }
    g_autoptr(GArray) candidates = find_candidates(measured);
    const Candidate *all = (const Candidate *)candidates->data;
    for (guint first = 0, end = 0; first < candidates->len; first = end) {
        while (end < candidates->len && all[end].sum.event == all[first].sum.event)
            end++;
        choose(survey, all + first, all + end, owners);
    }
    return reading.has_stacks;
}
