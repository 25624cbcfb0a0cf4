#include "analysis/parallel/efficiency.h"

#include <math.h>

#include "base/numbering.h"
#include "base/order.h"

typedef struct {
    uintptr_t group;
    const CtParallelProcess *process;
    uint64_t thread;
    double useful;
    double elapsed;
} Sum;

struct CtEfficiencySums {
    const CtSurvey *survey;
    CtNumbering *sums;
    GArray *sorted; /* their records, once they are asked for */
};

CtEfficiencySums *ct_efficiency_sums_new(const CtSurvey *survey)
{
    return g_memdup2(&(CtEfficiencySums){survey, ct_numbering_new(sizeof(Sum), offsetof(Sum, useful))},
                     sizeof(CtEfficiencySums));
}

void ct_efficiency_sums_free(CtEfficiencySums *sums)
{
    ct_numbering_free(sums->sums);
    g_free(sums);
}

void ct_efficiency_sums_add(CtEfficiencySums *sums, const void *group, const CtWaitPoint *point)
{
    if (point->event == CT_OF_WAIT_CAUSED)
        return;
    Sum key = {(uintptr_t)group, point->process, point->key->thread};
    Sum *sum = ct_numbered(sums->sums, ct_number(sums->sums, &key));
    sum->useful += point->event == CT_OF_USEFUL ? point->value : 0;
    sum->elapsed += point->value;
}

static int compare_sums(const void *left, const void *right)
{
    const Sum *a = left, *b = right;
    return CT_COMPARE(a->group, b->group)
               ?: CT_COMPARE(a->process->job, b->process->job)
                      ?: CT_COMPARE((uintptr_t)a->process, (uintptr_t)b->process);
}

/* Each is summed over threads, so that several jobs add up. */
typedef struct {
    double useful;
    double most_useful;
    double elapsed;
} Totals;

/* Gives the first sum after those of the job. */
static const Sum *add_job(const Sum *first, const Sum *end, Totals *totals)
{
    double threads = 0, of_process = 0, most_useful = 0, elapsed = 0;
    const Sum *sum = first;
    for (; sum < end && sum->process->job == first->process->job; sum++) {
        of_process = sum > first && sum->process == sum[-1].process ? of_process + 1 : 1;
        threads += of_process <= sum->process->threads;
        totals->useful += sum->useful;
        most_useful = MAX(most_useful, sum->useful);
        elapsed = MAX(elapsed, sum->elapsed);
    }
    totals->most_useful += threads * most_useful;
    totals->elapsed += threads * elapsed;
    return sum;
}

CtEfficiency ct_efficiency_of(CtEfficiencySums *sums, const void *group)
{
    if (!sums->sorted)
        g_array_sort(sums->sorted = ct_numbering_records(sums->sums), compare_sums);
    const Sum *all = (const Sum *)sums->sorted->data;
    size_t first = CT_PARTITION_POINT(i, sums->sorted->len, all[i].group < (uintptr_t)group);
    size_t end = CT_PARTITION_POINT(i, sums->sorted->len, all[i].group <= (uintptr_t)group);
    Totals totals = {0};
    bool is_known = first < end;
    for (; first < end; first = add_job(all + first, all + end, &totals) - all)
        is_known &= ct_survey_job(sums->survey, all[first].process->job)->is_whole;
    if (!is_known)
        return (CtEfficiency){NAN, NAN, NAN};
    /* Threads that replace one another may together outdo any one. */
    totals.most_useful = MAX(totals.most_useful, totals.useful);
    totals.elapsed = MAX(totals.elapsed, totals.most_useful);
    return (CtEfficiency){100 * totals.useful / totals.elapsed, 100 * totals.useful / totals.most_useful,
                          100 * totals.most_useful / totals.elapsed};
}
