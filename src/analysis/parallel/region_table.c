#include "analysis/parallel/region_table.h"

#include <math.h>

#include "base/numbering.h"
#include "base/order.h"

typedef struct {
    const char *region; /* interned */
    const CtParallelProcess *process;
    uint64_t thread;
    double useful;
    double wait_caused;
} Sum;

struct CtOpenmpSums {
    const CtSurvey *survey;
    CtNumbering *sums;
};

CtOpenmpSums *ct_openmp_sums_new(const CtSurvey *survey)
{
    CtOpenmpSums sums = {survey, ct_numbering_new(sizeof(Sum), offsetof(Sum, useful))};
    return g_memdup2(&sums, sizeof sums);
}

void ct_openmp_sums_free(CtOpenmpSums *sums)
{
    ct_numbering_free(sums->sums);
    g_free(sums);
}

void ct_openmp_sums_add(CtOpenmpSums *sums, const CtWaitPoint *point)
{
    if (point->site || !point->process->uses_openmp || point->process->threads == 1)
        return;
    CtId region =
        ct_classify_stack(sums->survey->classifier, point->key->stack, point->position->function).region;
    /* The region may lie in the part of the stack that is missing. */
    if (!region && point->key->stack_end != CT_STACK_COMPLETE)
        return;
    const char *name = region ? ct_result_function(point->process->result, region)->name : CT_SERIAL_CODE;
    Sum key = {g_intern_string(name), point->process, point->key->thread};
    Sum *sum = ct_numbered(sums->sums, ct_number(sums->sums, &key));
    *(point->event == CT_OF_USEFUL ? &sum->useful : &sum->wait_caused) += point->value;
}

static int compare_sums(const void *left, const void *right)
{
    const Sum *a = left, *b = right;
    return CT_COMPARE((uintptr_t)a->region, (uintptr_t)b->region)
               ?: CT_COMPARE((uintptr_t)a->process, (uintptr_t)b->process);
}

/* A thread that never ran the region counts as 0. Gives the first sum after those of the process. */
static const Sum *add_process(const Sum *first, const Sum *end, CtCell *cells)
{
    double useful = 0, least = INFINITY, most = 0;
    const Sum *sum = first;
    for (; sum < end && compare_sums(sum, first) == 0; sum++) {
        cells[CT_REGION_WAIT_CAUSED].value += sum->wait_caused;
        useful += sum->useful;
        least = MIN(least, sum->useful);
        most = MAX(most, sum->useful);
    }
    guint threads = first->process->threads;
    /* Of threads that replaced one another, it is not known which had which place. */
    bool is_known = sum - first <= threads && !g_str_equal(first->region, CT_SERIAL_CODE);
    cells[CT_REGION_USEFUL].value += useful;
    cells[CT_REGION_MIN].value += !is_known ? NAN : sum - first < threads ? 0 : least;
    cells[CT_REGION_MEAN].value += is_known ? useful / threads : NAN;
    cells[CT_REGION_MAX].value += is_known ? most : NAN;
    return sum;
}

static const Sum *add_region(const Sum *first, const Sum *end, CtTable *table)
{
    CtRow *row = ct_table_add_row(table);
    row->labels[0] = ct_table_text(table, first->region);
    CtCell *cells = row->cells;
    guint processes = 0;
    const Sum *sum = first;
    for (; sum < end && sum->region == first->region; processes++)
        sum = add_process(sum, end, cells);
    for (int i = CT_REGION_MIN; i <= CT_REGION_MAX; i++)
        cells[i].value /= processes;
    cells[CT_REGION_IMBALANCE].value = 100 * (cells[CT_REGION_MAX].value / cells[CT_REGION_MEAN].value - 1);
    if (isnan(ct_table_column(table, CT_REGION_WAIT_CAUSED)->total))
        cells[CT_REGION_WAIT_CAUSED].value = NAN;
    return sum;
}

static void add_columns(CtTable *table, CtColumn wait_caused, CtColumn useful)
{
    wait_caused.ranks = useful.ranks = 0;
    wait_caused.not_in_text = wait_caused.share_not_in_text = useful.not_in_text = false;
    useful.share_not_in_text = true;
    ct_table_add_column(table, &wait_caused);
    ct_table_add_column(table, &useful);
    static const char *const spread[][2] = {{"min", "ns"}, {"mean", "ns"}, {"max", "ns"}, {"imbalance", "%"}};
    for (size_t i = 0; i < G_N_ELEMENTS(spread); i++)
        ct_table_add_column(table, &(CtColumn){spread[i][0], spread[i][1], CT_METHOD_DERIVED, 1, NAN,
                                               .metric = &(CtColumnMetric){""}});
}

CtTable *ct_openmp_table_new(CtOpenmpSums *sums, const CtColumn *wait_caused, const CtColumn *useful)
{
    CtTable *table = ct_table_new();
    ct_table_add_heading(table, &(CtLabelHeading){"function"});
    add_columns(table, *wait_caused, *useful);
    GArray *records = ct_numbering_records(sums->sums);
    g_array_sort(records, compare_sums);
    const Sum *all = (const Sum *)records->data;
    for (size_t at = 0; at < records->len;)
        at = add_region(all + at, all + records->len, table) - all;
    ct_table_sort(table, NULL, NULL);
    return table;
}
