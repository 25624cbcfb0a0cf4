#include "analysis/parallel/delays.h"

#include <math.h>
#include <string.h>

#include "analysis/code/source_position.h"
#include "base/hash.h"
#include "base/numbering.h"
#include "base/step.h"

enum {
    CAUSES = 1024, /* measurements that stand for all of a worker's extra work */
};

/* An excess of fewer standard errors may be chance. */
static const double SIGNIFICANT = 2;

/* Workers that are late by turns have the same lead, and none of it is moved. If up to half of them are
 * always late, the lead of each is at most this many times what it has over the others'. */
static const double LEAD_PER_OWN_LEAD = 2;

typedef struct {
    uint32_t job;
    CtId stack;
    CtId region; /* in place of the stack, among threads: only the main one has a region's callers */
    CtId function;
    uint32_t inlined;
    uint32_t path; /* outside any marked region */
} Place;

/* Told by names and lines, since hosts' copies of a program without a build id have different ids. */
typedef struct {
    uint64_t digest;
    double work; /* of all workers */
    double lead;
} Path;

typedef struct {
    const CtParallelProcess *process;
    uint64_t thread; /* or 0 */
    double surplus;  /* the sums of its shares' */
    double spare;
    double moved;   /* of its charges, in all */
    double passed;  /* of `spare` while its causes are listed, and of `moved` afterwards */
    GArray *causes; /* CtMeasurement, each for an equal part of `spare`; NULL if nothing is moved */
} Worker;

/* A worker's time on a path. */
typedef struct {
    uint32_t worker;
    uint32_t path;
    double work;
    double lead;
    double charge;
    double surplus; /* lead that its excess does not explain */
    double spare;   /* excess that is not charged as lead */
} Share;

struct CtDelays {
    const CtSurvey *survey;
    CtBlameShift *blame;
    CtNumbering *places;
    CtNumbering *paths;
    /* Of the present run. */
    const CtParallelProcess *run;
    CtNumbering *workers;
    CtNumbering *shares;
};

static const CtParallelProcess *process_of(const CtDelays *delays, const CtThreadTime *time)
{
    return ct_survey_process(delays->survey, delays->run->result_index, time->measurement->thread);
}

static uint64_t add_name(uint64_t digest, const char *name)
{
    return ct_digest_add(digest, name, strlen(name));
}

static uint64_t digest_of(CtResult *result, const Place *place)
{
    CtSourcePosition position = {place->function, .inlined = place->inlined};
    uint64_t digest = place->job;
    do
        digest = add_name(digest, ct_position_name(result, &position));
    while (ct_position_step_out(result, &position));
    for (CtId stack = place->stack; stack; stack = ct_result_frame(result, stack)->parent) {
        const CtLocation *call = ct_result_location(result, ct_result_frame(result, stack)->location);
        position = ct_position_at(result, call->function, call->address, false);
        do
            digest = add_name(digest + position.line, ct_position_name(result, &position));
        while (ct_position_step_out(result, &position));
    }
    return place->region ? add_name(digest, ct_result_function(result, place->region)->name) : digest;
}

static uint32_t path_of(CtDelays *delays, const CtThreadTime *time)
{
    const CtParallelProcess *process = process_of(delays, time);
    const CtLocation *location = ct_result_location(process->result, time->measurement->location);
    CtId region = ct_survey_has_ranks(delays->survey, process) ? 0 : time->class.region;
    uint32_t inlined = ct_result_span(process->result, location->function, location->address)->inlined;
    Place key = {process->job, region ? 0 : time->measurement->stack, region, location->function, inlined};
    uint32_t known = ct_numbering_count(delays->places), number = ct_number(delays->places, &key);
    Place *place = ct_numbered(delays->places, number);
    if (number == known)
        place->path = ct_number(delays->paths, &(Path){digest_of(process->result, place)});
    /* The threads of a process seldom have the same marked regions, but ranks do. */
    if (!time->measurement->region || !ct_survey_has_ranks(delays->survey, process))
        return place->path;
    const char *marked = ct_result_name(process->result, time->measurement->region);
    return ct_number(delays->paths, &(Path){add_name(place->path, marked)});
}

static uint32_t worker_of(CtDelays *delays, const CtThreadTime *time)
{
    const CtParallelProcess *process = process_of(delays, time);
    CtId thread = ct_survey_has_ranks(delays->survey, process) ? 0 : time->measurement->thread;
    return ct_number(delays->workers, &(Worker){process, thread});
}

static Share *share_of(CtDelays *delays, const CtThreadTime *time)
{
    Share key = {worker_of(delays, time), path_of(delays, time)};
    return ct_numbered(delays->shares, ct_number(delays->shares, &key));
}

/* In nanoseconds. False unless it is work that some peer might wait for. */
static bool measure(const CtDelays *delays, const CtThreadTime *time, Share *amounts)
{
    const CtParallelProcess *process = process_of(delays, time);
    uint64_t from = time->from, to = time->to;
    if (time->class.activity != CT_IN_PROGRAM || !process || ct_survey_peers(delays->survey, process) == 0 ||
        !ct_survey_narrow(delays->survey, process, CT_IN_PROGRAM, &from, &to))
        return false;
    double value = ct_thread_time_within(time, from, to);
    CtWaitCharge blame = ct_blame_shift_of(delays->blame, process, CT_IN_PROGRAM, from, to);
    *amounts = (Share){.work = value * blame.work, value * blame.lead, value * blame.for_peers};
    return true;
}

static void add_to_path(const CtThreadTime *time, void *data)
{
    CtDelays *delays = data;
    Share amounts;
    if (!measure(delays, time, &amounts))
        return;
    Path *path = ct_numbered(delays->paths, path_of(delays, time));
    path->work += amounts.work;
    path->lead += amounts.lead;
}

static void add_to_share(const CtThreadTime *time, void *data)
{
    Share amounts;
    if (!measure(data, time, &amounts))
        return;
    Share *share = share_of(data, time);
    share->work += amounts.work;
    share->lead += amounts.lead;
    share->charge += amounts.charge;
}

static void add_to_causes(const CtThreadTime *time, void *data)
{
    CtDelays *delays = data;
    Share amounts;
    if (!measure(delays, time, &amounts))
        return;
    const Share *share = share_of(delays, time);
    Worker *worker = ct_numbered(delays->workers, share->worker);
    if (!worker->causes || !(share->spare > 0))
        return;
    worker->passed += share->spare * amounts.work / share->work;
    while (worker->causes->len + 0.5 < CAUSES * worker->passed / worker->spare)
        g_array_append_vals(worker->causes, time->measurement, 1);
}

static void read_run(CtDelays *delays, CtThreadTimeVisitor *visit)
{
    ct_wall_scan(delays->survey->classifier, delays->run->result, delays->run->event, visit, delays);
}

CtDelays *ct_delays_new(const CtSurvey *survey, CtBlameShift *blame)
{
    g_auto(CtStep) step = ct_step_begin("finding what made them late");
    CtDelays *delays = g_new(CtDelays, 1);
    *delays = (CtDelays){survey, blame, ct_numbering_new(sizeof(Place), offsetof(Place, path)),
                         ct_numbering_new(sizeof(Path), offsetof(Path, work))};
    CtParallelProcess *const *processes = (CtParallelProcess **)survey->processes->pdata;
    for (guint i = 0; i < survey->processes->len; i++) {
        delays->run = processes[i];
        ct_blame_shift_start_run(blame, processes[i]);
        if (i + 1 == survey->processes->len || !ct_processes_share_run(processes[i], processes[i + 1]))
            read_run(delays, add_to_path);
        ct_step_advance(&step, i + 1, survey->processes->len);
    }
    return delays;
}

static void forget_run(CtDelays *delays)
{
    for (uint32_t i = 0; delays->workers && i < ct_numbering_count(delays->workers); i++)
        g_clear_pointer(&((Worker *)ct_numbered(delays->workers, i))->causes, g_array_unref);
    g_clear_pointer(&delays->workers, ct_numbering_free);
    g_clear_pointer(&delays->shares, ct_numbering_free);
}

void ct_delays_free(CtDelays *delays)
{
    forget_run(delays);
    ct_numbering_free(delays->places);
    ct_numbering_free(delays->paths);
    g_free(delays);
}

static void compare_with_peers(const CtDelays *delays, Share *share)
{
    Worker *worker = ct_numbered(delays->workers, share->worker);
    const Path *all = ct_numbered(delays->paths, share->path);
    double peers = ct_survey_peers(delays->survey, worker->process);
    double usual_work = MAX(all->work - share->work, 0) / peers,
           usual_lead = (all->lead - share->lead) / peers;
    double excess = MAX(share->work - usual_work, 0);
    double period = (double)ct_result_event(worker->process->result, worker->process->event)->period;
    double error = sqrt(period * (share->work + usual_work / peers));
    share->surplus = MAX(MIN(share->lead - excess, LEAD_PER_OWN_LEAD * (share->lead - usual_lead)), 0);
    share->spare = excess > SIGNIFICANT * error ? MAX(excess - share->lead, 0) : 0;
    worker->surplus += share->surplus;
    worker->spare += share->spare;
}

static double moved_share(const Worker *worker, const Share *share)
{
    return share->surplus > 0 ? share->surplus / share->lead * MIN(worker->spare / worker->surplus, 1) : 0;
}

void ct_delays_start_run(CtDelays *delays, const CtParallelProcess *process)
{
    forget_run(delays);
    delays->run = process;
    delays->workers = ct_numbering_new(sizeof(Worker), offsetof(Worker, surplus));
    delays->shares = ct_numbering_new(sizeof(Share), offsetof(Share, work));
    read_run(delays, add_to_share);
    for (uint32_t i = 0; i < ct_numbering_count(delays->shares); i++)
        compare_with_peers(delays, ct_numbered(delays->shares, i));
    bool moves_any = false;
    for (uint32_t i = 0; i < ct_numbering_count(delays->shares); i++) {
        const Share *share = ct_numbered(delays->shares, i);
        Worker *worker = ct_numbered(delays->workers, share->worker);
        worker->moved += share->charge * moved_share(worker, share);
        if (worker->moved > 0 && !worker->causes)
            worker->causes = g_array_new(false, false, sizeof(CtMeasurement));
        moves_any |= worker->moved > 0;
    }
    if (moves_any)
        read_run(delays, add_to_causes);
    for (uint32_t i = 0; i < ct_numbering_count(delays->workers); i++)
        ((Worker *)ct_numbered(delays->workers, i))->passed = 0;
}

double ct_delays_moved_share(CtDelays *delays, const CtThreadTime *time)
{
    const Worker *worker = ct_numbered(delays->workers, worker_of(delays, time));
    return worker->causes && worker->causes->len > 0 ? moved_share(worker, share_of(delays, time)) : 0;
}

/* Both come in the order of the run, so a charge goes to extra work from about its own time. */
const CtMeasurement *ct_delays_next_cause(CtDelays *delays, const CtThreadTime *time, double charge)
{
    Worker *worker = ct_numbered(delays->workers, worker_of(delays, time));
    double place = worker->causes->len * (worker->passed + charge / 2) / worker->moved;
    worker->passed += charge;
    return &g_array_index(worker->causes, CtMeasurement, (guint)MIN(place, worker->causes->len - 1));
}
