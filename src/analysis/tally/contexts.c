/* Divides an event's measurements into stretches that have one context. Neighbours mostly do, and are told to
 * by comparing their bytes, so that a key is seldom made. */
#include "analysis/code/spin_finder.h"
#include "analysis/runs/repeats.h"
#include "analysis/tally/tally.h"

typedef union {
    CtMeasurement measurement;
    uint64_t words[sizeof(CtMeasurement) / sizeof(uint64_t)];
} Words;

/* The members that are no part of a context, as a set and as a mask. */
#define OF_CODE                                                                                              \
    (CT_MEMBER(time) | CT_MEMBER(span) | CT_MEMBER(value) | CT_MEMBER(location) | CT_MEMBER(origin) |        \
     CT_MEMBER(stack) | CT_MEMBER(extent))
static const Words of_code = {
    {.time = -1, .span = -1, .value = -1, .location = -1, .origin = -1, .stack = -1, .extent = -1}};

typedef struct {
    const CtScope *scope;
    CtSpinFinder *spin; /* NULL unless samples are told apart by it */
    CtId clustered_run; /* whose clusters the measurements name */
    CtContextVisitor *visit;
    void *data;
} Scan;

static CtTallyKey context_of(const Scan *scan, const CtMeasurement *measurement)
{
    unsigned needs = scan->scope->needs;
    CtTallyKey key = {.stack_end = measurement->stack_end, .flags = measurement->flags % CT_SAMPLE_REPEAT};
    if (scan->spin && measurement->state > CT_STATE_READY)
        key.flags |= CT_TALLY_BLOCKED;
    else if (scan->spin && ct_spin_finder_next_sample(scan->spin, measurement))
        key.flags |= CT_TALLY_SPINS;
    if (ct_needs(needs, CT_NEED_THREAD))
        key.thread = measurement->thread;
    if (ct_needs(needs, CT_NEED_CPU)) {
        key.cpu = measurement->cpu;
        key.socket = measurement->socket;
    }
    if (ct_needs(needs, CT_NEED_CLUSTER))
        key.cluster = measurement->cluster;
    if (ct_needs(needs, CT_NEED_STATE))
        key.state = measurement->state;
    if (ct_needs(needs, CT_NEED_REGION))
        key.region = measurement->region;
    if (ct_needs(needs, CT_NEED_DATA))
        key.data = measurement->data;
    if (ct_needs(needs, CT_NEED_PHASE))
        key.phase = ct_phase_map_find(scan->scope->phases, scan->clustered_run, measurement);
    return key;
}

static inline bool are_alike(const CtMeasurement *left, const CtMeasurement *right)
{
    const Words *a = (const Words *)left, *b = (const Words *)right;
    uint64_t difference = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < G_N_ELEMENTS(a->words); i++)
        difference |= (a->words[i] ^ b->words[i]) & ~of_code.words[i];
    return !difference;
}

static void divide(const CtMeasurement *measurements, size_t count, CtMembers varying, void *data)
{
    const Scan *scan = data;
    if (count == 0)
        return;
    bool needs_phase = ct_needs(scan->scope->needs, CT_NEED_PHASE);
    const CtMeasurement *first = measurements, *end = measurements + count;
    CtTallyKey context = context_of(scan, first);
    bool are_all_alike = !(varying & ~OF_CODE) && !scan->spin && !(needs_phase && !first->cluster);
    for (const CtMeasurement *at = first + 1; at < end && !are_all_alike; at++) {
        if (!scan->spin && !(needs_phase && !at->cluster) && are_alike(at, at - 1))
            continue;
        CtTallyKey next = context_of(scan, at);
        if (ct_tally_keys_equal(&next, &context))
            continue;
        scan->visit(&context, first, at - first, scan->data);
        first = at;
        context = next;
    }
    scan->visit(&context, first, end - first, scan->data);
}

static CtMembers unused_members(const CtEvent *event, const CtScope *scope, bool finds_spin)
{
    unsigned needs = scope->needs;
    CtMembers unused = CT_MEMBER(previous_cluster);
    if (!ct_needs(needs, CT_NEED_CPU))
        unused |= CT_MEMBER(cpu) | CT_MEMBER(socket);
    if (ct_needs(needs, CT_NEED_PHASE) || finds_spin)
        return unused;
    if (ct_scope_is_whole_run(scope))
        unused |= CT_MEMBER(time) | (event->kind == CT_EVENT_BLOCKS ? CT_MEMBER(span) : 0);
    if (!ct_needs(needs, CT_NEED_STACK))
        unused |= CT_MEMBER(stack);
    if (!ct_needs(needs, CT_NEED_THREAD))
        unused |= CT_MEMBER(thread);
    if (!ct_needs(needs, CT_NEED_CLUSTER))
        unused |= CT_MEMBER(cluster);
    return unused;
}

void ct_tally_scan(CtResult *result, CtId id, const CtScope *scope, CtContextVisitor *visit, void *data)
{
    const CtEvent *event = ct_result_event(result, id);
    Scan scan = {scope, NULL, event->run - ct_run_is_timing(result, event->run), visit, data};
    g_auto(CtSpinFinder) spin = {0};
    if (ct_needs(scope->needs, CT_NEED_SPIN) && event->method == CT_METHOD_SAMPLED) {
        spin = ct_spin_finder(result);
        scan.spin = &spin;
    }
    const CtAxis *axis = scope->axis;
    /* Whether a sample spins may rest on those before the range. */
    uint64_t from = scan.spin || !axis ? 0 : axis->edges[0];
    ct_result_scan_ignoring(result, id, from, axis ? axis->edges[axis->count] : G_MAXUINT64,
                            unused_members(event, scope, scan.spin), divide, &scan);
}
