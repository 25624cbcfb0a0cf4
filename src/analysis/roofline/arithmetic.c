/* A row's threads are as many as share its instructions evenly, but no more than were alive at once: a script
 * that runs a program ten times has had only one. */
#include "analysis/roofline/arithmetic.h"

#include <math.h>

#include "analysis/query/walk.h"
#include "base/order.h"

typedef struct {
    double start, end;
} Lifetime;

typedef struct {
    CtRowArithmetic sums;
    GHashTable *by_thread; /* its instructions (double) in the present run, or NULL */
} Row;

struct CtArithmetic {
    CtQueryObserver observer;
    GHashTable *rows;  /* Row, by CtRow */
    GHashTable *hosts; /* of ranks */

    /* The run being walked. */
    guint result;
    CtId run;
    bool is_rank;
    GHashTable *lifetimes; /* by thread */
    GPtrArray *touched;    /* Row */
};

static void *value_for(GHashTable *table, const void *key, size_t size)
{
    void *value = g_hash_table_lookup(table, key);
    if (!value)
        g_hash_table_insert(table, (void *)key, value = g_malloc0(size));
    return value;
}

static int compare_times(const void *left, const void *right)
{
    return CT_COMPARE(*(const double *)left, *(const double *)right);
}

static double most_alive(GArray *starts, GArray *ends)
{
    g_array_sort(starts, compare_times);
    g_array_sort(ends, compare_times);
    guint most = 0;
    for (guint started = 1, ended = 0; started <= starts->len; started++) {
        while (ended < started &&
               g_array_index(ends, double, ended) <= g_array_index(starts, double, started - 1))
            ended++;
        most = MAX(most, started - ended);
    }
    return most;
}

static double count_threads(const CtArithmetic *arithmetic, GHashTable *by_thread)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(double));
    double sum = 0, most = 0;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, by_thread);
    for (void *thread, *instructions; g_hash_table_iter_next(&threads, &thread, &instructions);) {
        const Lifetime *life = g_hash_table_lookup(arithmetic->lifetimes, thread);
        sum += *(double *)instructions;
        most = fmax(most, *(double *)instructions);
        if (life) {
            g_array_append_vals(starts, &life->start, 1);
            g_array_append_vals(ends, &life->end, 1);
        }
    }
    return fmax(fmin(sum / most, most_alive(starts, ends)), 1);
}

static void end_run(CtArithmetic *arithmetic)
{
    for (guint i = 0; i < arithmetic->touched->len; i++) {
        Row *row = arithmetic->touched->pdata[i];
        double threads = count_threads(arithmetic, row->by_thread);
        if (arithmetic->is_rank)
            row->sums.threads_of_ranks += threads;
        else
            row->sums.threads = fmax(row->sums.threads, threads);
        g_clear_pointer(&row->by_thread, g_hash_table_unref);
    }
    g_ptr_array_set_size(arithmetic->touched, 0);
}

static void widen_lifetimes(const CtMeasurement *intervals, size_t count, void *lifetimes)
{
    for (const CtMeasurement *at = intervals; at < intervals + count; at++) {
        Lifetime *life = value_for(lifetimes, GUINT_TO_POINTER(at->thread), sizeof *life);
        life->start = fmin(life->end > 0 ? life->start : INFINITY, (double)at->time - (double)at->span);
        life->end = fmax(life->end, (double)at->time);
    }
}

static void begin_run(CtArithmetic *arithmetic, const CtPoint *point)
{
    const CtRun *run = ct_result_run(point->result, point->run);
    arithmetic->result = point->result_index;
    arithmetic->run = point->run;
    arithmetic->is_rank = run->rank >= 0;
    if (arithmetic->is_rank)
        g_hash_table_add(arithmetic->hosts, g_strdup(run->host));
    g_hash_table_remove_all(arithmetic->lifetimes);
    CtId intervals = ct_result_event_of_kind(point->result, point->run, CT_EVENT_INTERVALS);
    if (intervals)
        ct_result_scan(point->result, intervals, 0, G_MAXUINT64, widen_lifetimes, arithmetic->lifetimes);
}

static void add_flops(CtRowArithmetic *sums, const CtWork *work, double runs)
{
    unsigned bits = ct_class_bits(work->class);
    CtWidth width = bits ? CT_WIDTH_128 + (work->class - CT_CLASS_VECTOR_128) : CT_WIDTH_SCALAR;
    sums->all_flops += runs * work->flops;
    if (work->precision == CT_FLOAT_HALF || work->precision == CT_FLOAT_BFLOAT16)
        return;
    CtCeiling ceiling = (work->precision == CT_FLOAT_SINGLE ? CT_CEILING_SINGLE : CT_CEILING_DOUBLE) + width;
    sums->flops[ceiling] += runs * work->flops;
    sums->unfused[ceiling] += work->fma ? 0 : runs * work->flops;
}

static void observe(const CtPoint *point, const CtRow *table_row, const CtColumn *column, void *data)
{
    CtArithmetic *arithmetic = data;
    if (column->kind != CT_EVENT_BLOCKS || !point->key.extent || point->value == 0)
        return;
    if (point->result_index != arithmetic->result || point->run != arithmetic->run) {
        end_run(arithmetic);
        begin_run(arithmetic, point);
    }
    Row *row = value_for(arithmetic->rows, table_row, sizeof *row);
    if (!row->by_thread) {
        row->by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_ptr_array_add(arithmetic->touched, row);
    }
    *(double *)value_for(row->by_thread, GUINT_TO_POINTER(point->key.thread), sizeof(double)) += point->value;
    row->sums.instructions += point->value;
    row->sums.spinning += point->spins ? point->value : 0;
    if (point->work)
        add_flops(&row->sums, point->work, point->value);
}

CtArithmetic *ct_arithmetic_new(void)
{
    CtArithmetic *arithmetic = g_new(CtArithmetic, 1);
    *arithmetic = (CtArithmetic){
        .observer = {observe, arithmetic, CT_NEED_WORK | CT_NEED_SPIN | CT_NEED_THREAD},
        .rows = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .lifetimes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .touched = g_ptr_array_new(),
    };
    return arithmetic;
}

void ct_arithmetic_free(CtArithmetic *arithmetic)
{
    end_run(arithmetic);
    g_hash_table_unref(arithmetic->rows);
    g_hash_table_unref(arithmetic->hosts);
    g_hash_table_unref(arithmetic->lifetimes);
    g_ptr_array_unref(arithmetic->touched);
    g_free(arithmetic);
}

const CtQueryObserver *ct_arithmetic_observer(CtArithmetic *arithmetic)
{
    return &arithmetic->observer;
}

const CtRowArithmetic *ct_arithmetic_of(CtArithmetic *arithmetic, const CtRow *row)
{
    end_run(arithmetic);
    const Row *found = g_hash_table_lookup(arithmetic->rows, row);
    return found ? &found->sums : NULL;
}

double ct_arithmetic_threads(const CtArithmetic *arithmetic, const CtRowArithmetic *row)
{
    return fmax(fmax(row->threads, row->threads_of_ranks / MAX(g_hash_table_size(arithmetic->hosts), 1)), 1);
}
