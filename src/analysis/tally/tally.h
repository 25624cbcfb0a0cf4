/* The first step of every query: sums an event's measurements over whatever the query does not tell apart.
 * Millions of samples become thousands of entries, and all the costly work is done on those. */
#pragma once

#include "analysis/axis.h"
#include "analysis/tally/phase_map.h"

/* What a query tells apart. Each includes what it rests on. */
typedef enum {
    CT_NEED_THREAD = 1 << 0,
    CT_NEED_CPU = 1 << 1,
    CT_NEED_CODE = 1 << 2,
    CT_NEED_SOURCE = 1 << 3 | CT_NEED_CODE, /* lines and inlined functions */
    CT_NEED_WORK = 1 << 4 | CT_NEED_CODE,   /* the decoded instruction */
    CT_NEED_STACK = 1 << 5 | CT_NEED_SOURCE,
    CT_NEED_SPIN = 1 << 6 | CT_NEED_CODE, /* whether it is spin-waiting */
    CT_NEED_PHASE = 1 << 7,               /* a walk adds CT_NEED_SPIN, since spinning is a phase */
    CT_NEED_CLUSTER = 1 << 8,
    CT_NEED_STATE = 1 << 9,
    CT_NEED_REGION = 1 << 10,
    CT_NEED_DATA = 1 << 11,
    CT_NEED_LOOP = 1 << 12 | CT_NEED_SOURCE,
    CT_NEED_LOOP_COUNTS = 1 << 13 | CT_NEED_LOOP,
} CtNeed;

static inline bool ct_needs(unsigned needs, CtNeed need)
{
    return (needs & need) == need;
}

enum {
    CT_TALLY_SPINS = 1 << 30,   /* among a key's flags: the samples were taken while spin-waiting */
    CT_TALLY_BLOCKED = 1 << 27, /* or, with the same needs, in a wait off the CPU */
};

/* The members of CtMeasurement, or 0 where they are not needed. All are 32 bits wide: there is no padding. */
typedef struct {
    CtId location;
    uint32_t extent;
    CtId origin;
    CtId stack;
    CtStackEnd stack_end;
    CtId thread;
    uint32_t cpu;
    uint32_t socket;
    uint32_t flags;
    CtId cluster;
    CtState state;
    CtId region;
    CtId data;
    uint32_t phase;
    uint32_t bucket; /* from 1 */
} CtTallyKey;

typedef struct {
    CtTallyKey key;
    double value;
    double count;   /* of measurements; for a level, the nanoseconds that `value` is weighted by */
    double squares; /* the sum of their values' squares */
} CtTallyEntry;

typedef struct {
    unsigned needs;
    const CtAxis *axis;       /* the times that count, and their buckets; NULL for all */
    const CtPhaseMap *phases; /* for CT_NEED_PHASE */
} CtScope;

static inline bool ct_scope_is_whole_run(const CtScope *scope)
{
    const CtAxis *axis = scope->axis;
    return !axis || (axis->count == 1 && axis->edges[0] == 0 && axis->edges[1] == G_MAXUINT64);
}

/* Word by word: the wider loads of memcmp would wait for the stores that have just made a key. */
static inline bool ct_tally_keys_equal(const CtTallyKey *left, const CtTallyKey *right)
{
    const uint32_t *a = (const uint32_t *)left, *b = (const uint32_t *)right;
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof(CtTallyKey) / sizeof *a; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

/* CtTallyEntry pointers, owned by the array, in order of location and extent. A measurement with a span is
 * divided between buckets in proportion to time. */
GPtrArray *ct_tally(CtResult *result, CtId event, const CtScope *scope);

/* The same in steps, to sum several events of results that share their code. The scope must outlive it, and
 * its `phases` may change between events. */
typedef struct CtTally CtTally;
CtTally *ct_tally_new(const CtScope *scope);
void ct_tally_add(CtTally *tally, CtResult *result, CtId event);
GPtrArray *ct_tally_finish(CtTally *tally); /* frees it */

/* A context is a key without its location, extent, origin, stack and bucket. */
typedef void CtContextVisitor(const CtTallyKey *context, const CtMeasurement *measurements, size_t count,
                              void *data);

/* For whoever sums in a way of its own: gives the measurements in stretches of one context. Members that the
 * scope does not need may be 0, and times may lie outside its axis. */
void ct_tally_scan(CtResult *result, CtId id, const CtScope *scope, CtContextVisitor *visit, void *data);
