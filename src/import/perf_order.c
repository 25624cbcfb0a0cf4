#include "import/perf_order.h"

#include "base/order.h"

enum {
    MEMORY_LIMIT = 256 << 20,
};

typedef struct {
    uint64_t time;
    const CtPerfEvent *event;
    CtRecord *record;
    size_t size;
} Waiting;

struct CtPerfOrder {
    CtPerfVisitor *visit;
    void *data;
    GArray *waiting;
    size_t memory;
    uint64_t latest;
    uint64_t settled; /* the latest time as of the end of the last round */
};

static void clear_waiting(void *waiting)
{
    g_free(((Waiting *)waiting)->record);
}

CtPerfOrder *ct_perf_order_new(CtPerfVisitor *visit, void *data)
{
    CtPerfOrder *order = g_new(CtPerfOrder, 1);
    *order = (CtPerfOrder){visit, data, g_array_new(false, false, sizeof(Waiting))};
    g_array_set_clear_func(order->waiting, clear_waiting);
    return order;
}

void ct_perf_order_free(CtPerfOrder *order)
{
    g_array_unref(order->waiting);
    g_free(order);
}

static int compare_times(const void *left, const void *right)
{
    const Waiting *a = left, *b = right;
    return CT_COMPARE(a->time, b->time);
}

/* Passes on what is no later than `time`, and then more until at most `memory` is held. */
static void release(CtPerfOrder *order, uint64_t time, size_t memory)
{
    g_array_sort(order->waiting, compare_times); /* which is stable */
    guint count = 0;
    for (; count < order->waiting->len; count++) {
        const Waiting *next = &g_array_index(order->waiting, Waiting, count);
        if (next->time > time && order->memory <= memory)
            break;
        order->visit(next->event, next->record, order->data);
        order->memory -= next->size;
    }
    g_array_remove_range(order->waiting, 0, count);
}

void ct_perf_order_add(CtPerfOrder *order, const CtPerfEvent *event, const CtRecord *record)
{
    Waiting waiting = {record->time, event};
    waiting.record = ct_record_copy(record, &waiting.size);
    g_array_append_val(order->waiting, waiting);
    order->latest = MAX(order->latest, record->time);
    order->memory += waiting.size;
    if (order->memory > MEMORY_LIMIT)
        release(order, 0, MEMORY_LIMIT / 2);
}

/* A ring that was emptied early in a round may still hold records older than those from the round's last
 * ring. Only after one more round is everything up to that time sure to be here. */
void ct_perf_order_end_round(CtPerfOrder *order)
{
    release(order, order->settled, MEMORY_LIMIT);
    order->settled = order->latest;
}

void ct_perf_order_finish(CtPerfOrder *order)
{
    release(order, 0, 0);
}
