#include "analysis/parallel/cause.h"

#include <math.h>

#include "base/numbering.h"
#include "base/order.h"

/* Rules of thumb. A worker is late if it causes this much of what the worst does. The late ones stand out if
 * they cause this much of all, and if their extra work explains that much of it. */
static const double LIKE_THE_WORST = 0.4, STANDING_OUT = 0.6, EXPLAINING = 0.3;

/* A process of a job, or a thread if the job has one process. */
typedef struct {
    const CtParallelProcess *process;
    uint64_t thread; /* or 0 */
    double threads;
    double useful; /* of each thread */
    double wait_caused;
    bool is_late;
} Worker;

typedef struct {
    uint32_t path;
    uint32_t worker;
    double useful;
} Share;

struct CtCauseSums {
    const CtSurvey *survey;
    CtNumbering *paths;
    CtNumbering *shares;
    CtNumbering *workers;
};

CtCauseSums *ct_cause_sums_new(const CtSurvey *survey)
{
    CtCauseSums sums = {
        survey,
        ct_numbering_new(sizeof(CtWorkPath), offsetof(CtWorkPath, inlined) + sizeof(uint32_t)),
        ct_numbering_new(sizeof(Share), offsetof(Share, useful)),
        ct_numbering_new(sizeof(Worker), offsetof(Worker, threads)),
    };
    return g_memdup2(&sums, sizeof sums);
}

void ct_cause_sums_free(CtCauseSums *sums)
{
    ct_numbering_free(sums->paths);
    ct_numbering_free(sums->shares);
    ct_numbering_free(sums->workers);
    g_free(sums);
}

void ct_cause_clear(CtCause *cause)
{
    g_clear_pointer(&cause->late, g_ptr_array_unref);
    g_free(cause->code.text);
}

static bool has_ranks(const CtCauseSums *sums)
{
    return sums->survey->processes->len > 1;
}

void ct_cause_sums_add(CtCauseSums *sums, const CtWaitPoint *point)
{
    Worker key = has_ranks(sums) ? (Worker){point->process, 0, point->process->threads}
                                 : (Worker){point->process, point->key->thread, 1};
    Share share = {.worker = ct_number(sums->workers, &key)};
    Worker *worker = ct_numbered(sums->workers, share.worker);
    bool is_unplaced = point->key->stack_end == CT_STACK_NONE && point->key->state != CT_STATE_RUNNING;
    if (point->site || is_unplaced)
        return;
    share.path = ct_number(
        sums->paths, &(CtWorkPath){point->key->stack, point->position->function, point->position->inlined});
    CtWorkPath *path = ct_numbered(sums->paths, share.path);
    if (point->event == CT_OF_WAIT_CAUSED) {
        path->wait_caused += point->value;
        worker->wait_caused += point->value;
        return;
    }
    const CtThread *thread = ct_result_thread(point->process->result, point->key->thread);
    path->useful += point->value;
    path->in_main_thread += thread->tid == thread->pid ? point->value : 0;
    worker->useful += point->value / worker->threads;
    ((Share *)ct_numbered(sums->shares, ct_number(sums->shares, &share)))->useful += point->value;
}

/* Each gives the waiting that the late ones' work has to explain, or 0 if they do not stand out. */
typedef double Marker(Worker *workers, guint count);

static double mark_by_wait_caused(Worker *workers, guint count)
{
    double worst = 0, all = 0, of_late = 0;
    for (guint i = 0; i < count; i++) {
        worst = MAX(worst, workers[i].wait_caused);
        all += workers[i].wait_caused;
    }
    for (guint i = 0; i < count; i++) {
        workers[i].is_late = workers[i].wait_caused >= LIKE_THE_WORST * worst;
        of_late += workers[i].is_late ? workers[i].wait_caused : 0;
    }
    return of_late >= STANDING_OUT * all ? of_late : 0;
}

/* Waits that are shorter than a sample are charged to everyone. */
static double mark_by_work(Worker *workers, guint count)
{
    double least = INFINITY, most = 0, all = 0;
    for (guint i = 0; i < count; i++) {
        least = MIN(least, workers[i].useful);
        most = MAX(most, workers[i].useful);
        all += workers[i].wait_caused;
    }
    for (guint i = 0; i < count; i++)
        workers[i].is_late = workers[i].useful > (least + most) / 2;
    return all;
}

/* Weighs each path by how much longer a late worker spends on it than another. Gives how many threads wait
 * for it, or 0 unless that explains the waiting. */
static double weigh_by_excess(const CtCauseSums *sums, Marker *mark, double *weights)
{
    GArray *records = ct_numbering_records(sums->workers);
    Worker *workers = (Worker *)records->data;
    double waiting = mark(workers, records->len), late = 0, waiting_threads = 0, excess = 0;
    for (guint i = 0; i < records->len; i++) {
        late += workers[i].is_late;
        waiting_threads += workers[i].is_late ? 0 : workers[i].threads;
    }
    if (!(waiting > 0) || late == 0 || waiting_threads == 0)
        return 0;
    for (uint32_t i = 0; i < ct_numbering_count(sums->paths); i++)
        weights[i] = 0;
    for (uint32_t i = 0; i < ct_numbering_count(sums->shares); i++) {
        const Share *share = ct_numbered(sums->shares, i);
        double part = share->useful / (workers[share->worker].is_late ? late : late - records->len);
        weights[share->path] += part;
        excess += part;
    }
    return excess * waiting_threads >= EXPLAINING * waiting ? waiting_threads : 0;
}

static int compare_ranks(const void *left, const void *right)
{
    return CT_COMPARE(ct_process_rank(*(CtParallelProcess *const *)left),
                      ct_process_rank(*(CtParallelProcess *const *)right));
}

static void list_late_ranks(const CtCauseSums *sums, GPtrArray *late)
{
    for (uint32_t i = 0; has_ranks(sums) && i < ct_numbering_count(sums->workers); i++) {
        const Worker *worker = ct_numbered(sums->workers, i);
        if (worker->is_late)
            g_ptr_array_add(late, (void *)worker->process);
    }
    g_ptr_array_sort(late, compare_ranks);
}

CtCause ct_cause_find(const CtCauseSums *sums)
{
    const GArray *paths = ct_numbering_records(sums->paths);
    g_autofree double *weights = g_new(double, paths->len);
    double waiters = sums->survey->jobs->len > 1 ? 0 : weigh_by_excess(sums, mark_by_wait_caused, weights) ?: weigh_by_excess(sums, mark_by_work, weights);
    CtCause cause = {g_ptr_array_new()};
    if (waiters > 0)
        list_late_ranks(sums, cause.late);
    for (guint i = 0; waiters == 0 && i < paths->len; i++)
        weights[i] = g_array_index(paths, CtWorkPath, i).wait_caused;
    cause.code = ct_code_name(sums->survey, paths, weights);
    cause.explained = cause.code.weight * MAX(waiters, 1);
    return cause;
}
