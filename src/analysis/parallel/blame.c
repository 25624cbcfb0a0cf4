#include "analysis/parallel/blame.h"

#include <math.h>

#include "base/step.h"

/* The steps of all jobs together, and those of all the processes of a run, which are held at one time. */
static const double MOST_STEPS = 1 << 22;
static const double USUAL_PERIOD = 1e6, SHORTEST_STEP = 1e4;

/* How many threads of a process do what, on average over a step. */
typedef struct {
    float working;
    float in_mpi;
    float in_openmp;
} Load;

/* The same for a job. */
typedef struct {
    double working_ranks;
    double waiting_threads; /* for other ranks */
} Demand;

typedef struct {
    uint64_t from;
    double step;
    size_t count;
    Demand *demand;
} Grid;

struct CtBlameShift {
    const CtSurvey *survey;
    Grid *grids;       /* by job */
    GHashTable *loads; /* each process of the current run that has threads, to a Load for each step */
    guint result_index;
    bool adds_demand;
};

/* The steps that some time overlaps, and by how much of a step. */
typedef struct {
    size_t index;
    double overlap;
    double at;
    double end;
} Steps;

static Steps steps_between(const Grid *grid, uint64_t from, uint64_t to)
{
    return (Steps){.at = MAX(((double)from - (double)grid->from) / grid->step, 0),
                   .end = MIN(((double)to - (double)grid->from) / grid->step, (double)grid->count)};
}

static bool next_step(Steps *steps)
{
    if (!(steps->at < steps->end))
        return false;
    steps->index = (size_t)steps->at;
    double next = MIN((double)steps->index + 1, steps->end);
    steps->overlap = next - steps->at;
    steps->at = next;
    return true;
}

/* The parts of a step in which some thread works, and in which none does but one is in MPI. */
static double part_at_work(Load load)
{
    return MIN(load.working, 1);
}

static double part_in_mpi(Load load)
{
    return MIN(1 - part_at_work(load), load.in_mpi);
}

static double waiting_for_ranks(Load load)
{
    return load.in_mpi + load.in_openmp * part_in_mpi(load);
}

static void add_time(const CtThreadTime *time, void *data)
{
    CtBlameShift *shift = data;
    const CtParallelProcess *process =
        ct_survey_process(shift->survey, shift->result_index, time->measurement->thread);
    CtActivity activity = time->class.activity;
    uint64_t from = time->from, to = time->to;
    if (!process || (process->threads == 1 && !shift->adds_demand) ||
        !ct_survey_narrow(shift->survey, process, activity, &from, &to))
        return;
    const Grid *grid = &shift->grids[process->job];
    Load *loads = process->threads > 1 ? g_hash_table_lookup(shift->loads, process) : NULL;
    if (process->threads > 1 && !loads)
        g_hash_table_insert(shift->loads, (void *)process, loads = g_new0(Load, grid->count));
    double density = (double)time->measurement->value / (double)(time->to - time->from);
    for (Steps steps = steps_between(grid, from, to); next_step(&steps);) {
        double threads = density * steps.overlap;
        if (!loads && activity == CT_IN_PROGRAM)
            grid->demand[steps.index].working_ranks += threads;
        else if (!loads)
            grid->demand[steps.index].waiting_threads += activity == CT_IN_OPENMP ? 0 : threads;
        else if (activity == CT_IN_PROGRAM)
            loads[steps.index].working += (float)threads;
        else if (activity == CT_IN_OPENMP)
            loads[steps.index].in_openmp += (float)threads;
        else
            loads[steps.index].in_mpi += (float)threads;
    }
}

static void read_run(CtBlameShift *shift, const CtParallelProcess *process)
{
    g_hash_table_remove_all(shift->loads);
    shift->result_index = process->result_index;
    ct_wall_scan(shift->survey->classifier, process->result, process->event, add_time, shift);
}

static void add_loads_to_demand(void *process, void *loads, void *data)
{
    const CtBlameShift *shift = data;
    const Grid *grid = &shift->grids[((const CtParallelProcess *)process)->job];
    for (size_t i = 0; i < grid->count; i++) {
        Load load = ((const Load *)loads)[i];
        grid->demand[i].working_ranks += part_at_work(load);
        grid->demand[i].waiting_threads += waiting_for_ranks(load);
    }
}

static double length_of(const CtParallelJob *job)
{
    return (double)(job->to - job->from);
}

/* The length of time that must fit in the steps. */
static double longest_held(const CtSurvey *survey)
{
    double longest = 0;
    for (guint i = 0; i < survey->jobs->len; i++)
        longest += length_of(ct_survey_job(survey, i));
    CtParallelProcess *const *processes = (CtParallelProcess **)survey->processes->pdata;
    double of_run = 0;
    for (guint i = 0; i < survey->processes->len; i++) {
        of_run = i > 0 && ct_processes_share_run(processes[i - 1], processes[i]) ? of_run : 0;
        of_run += processes[i]->threads > 1 ? length_of(ct_survey_job(survey, processes[i]->job)) : 0;
        longest = MAX(longest, of_run);
    }
    return longest;
}

static Grid make_grid(const CtParallelJob *job, double shortest_step)
{
    const CtParallelProcess *first = job->processes->pdata[0];
    double period = (double)ct_result_event(first->result, first->event)->period ?: USUAL_PERIOD;
    size_t count = MAX(round(length_of(job) / MAX(period, shortest_step)), 1);
    return (Grid){job->from, MAX(length_of(job), 1) / (double)count, count, g_new0(Demand, count)};
}

CtBlameShift *ct_blame_shift_new(const CtSurvey *survey)
{
    g_auto(CtStep) step = ct_step_begin("finding who caused the waits");
    CtBlameShift *shift = g_new(CtBlameShift, 1);
    *shift = (CtBlameShift){survey, g_new(Grid, survey->jobs->len),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free), .adds_demand = true};
    double shortest_step = MAX(longest_held(survey) / MOST_STEPS, SHORTEST_STEP);
    for (guint i = 0; i < survey->jobs->len; i++)
        shift->grids[i] = make_grid(ct_survey_job(survey, i), shortest_step);
    CtParallelProcess *const *processes = (CtParallelProcess **)survey->processes->pdata;
    for (guint i = 0; i < survey->processes->len; i++) {
        if (i > 0 && ct_processes_share_run(processes[i - 1], processes[i]))
            continue;
        read_run(shift, processes[i]);
        g_hash_table_foreach(shift->loads, add_loads_to_demand, shift);
        ct_step_advance(&step, i + 1, survey->processes->len);
    }
    shift->adds_demand = false;
    return shift;
}

void ct_blame_shift_free(CtBlameShift *shift)
{
    for (guint i = 0; i < shift->survey->jobs->len; i++)
        g_free(shift->grids[i].demand);
    g_free(shift->grids);
    g_hash_table_unref(shift->loads);
    g_free(shift);
}

void ct_blame_shift_start_run(CtBlameShift *shift, const CtParallelProcess *process)
{
    if (process->threads > 1 && !g_hash_table_contains(shift->loads, process))
        read_run(shift, process);
}

double ct_blame_shift_step(const CtBlameShift *shift, const CtParallelProcess *process)
{
    return shift->grids[process->job].step;
}

/* In both, `load` is NULL for a process without threads. */
static double charge_of_waiting(Demand demand, const Load *load, CtActivity activity)
{
    if (activity == CT_IN_OPENMP)
        return load ? 1 - part_at_work(*load) - part_in_mpi(*load) : 1;
    double unexplained = 1 - MIN(demand.working_ranks, 1);
    return load && load->in_mpi > 0 ? unexplained * waiting_for_ranks(*load) / load->in_mpi : unexplained;
}

static CtWaitCharge blame_of_work(Demand demand, const Load *load, bool has_ranks, double peers)
{
    double part = load ? 1 / MAX(load->working, 1) : 1;
    double for_ranks = part * demand.waiting_threads / MAX(demand.working_ranks, 1);
    double for_threads = load ? part * load->in_openmp : 0;
    if (!has_ranks)
        return (CtWaitCharge){for_ranks + for_threads, for_threads, 1,
                              load ? MIN(load->in_openmp / peers, 1) : 0};
    double others_at_work = demand.working_ranks - (load ? part_at_work(*load) : 1);
    return (CtWaitCharge){for_ranks + for_threads, for_ranks, part,
                          part * CLAMP(1 - others_at_work / peers, 0, 1)};
}

CtWaitCharge ct_blame_shift_of(const CtBlameShift *shift, const CtParallelProcess *process,
                               CtActivity activity, uint64_t from, uint64_t to)
{
    const Grid *grid = &shift->grids[process->job];
    const Load *loads = process->threads > 1 ? g_hash_table_lookup(shift->loads, process) : NULL;
    bool has_ranks = ct_survey_has_ranks(shift->survey, process);
    double peers = ct_survey_peers(shift->survey, process);
    CtWaitCharge mean = {0};
    for (Steps steps = steps_between(grid, from, to); next_step(&steps);) {
        Demand demand = grid->demand[steps.index];
        const Load *load = loads ? &loads[steps.index] : NULL;
        CtWaitCharge blame = activity == CT_IN_PROGRAM
                                 ? blame_of_work(demand, load, has_ranks, peers)
                                 : (CtWaitCharge){charge_of_waiting(demand, load, activity)};
        double weight = steps.overlap * grid->step / (double)(to - from);
        mean.charge += weight * blame.charge;
        mean.for_peers += weight * blame.for_peers;
        mean.work += weight * blame.work;
        mean.lead += weight * blame.lead;
    }
    return mean;
}
