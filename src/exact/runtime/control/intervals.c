/* Counting down exactly would cost a second write in every block, all to one word. So in fragments only the
 * blocks that close a loop, call or jump indirectly charge the budget, each with a guess at the instructions
 * since the last such block, and in regions the counted edges do. Every interval's true length then corrects
 * the next one's budget. */
#include "exact/runtime/control/intervals.h"

#include "exact/runtime/control/log.h"
#include "exact/runtime/control/markers.h"
#include "exact/runtime/control/paths.h"
#include "exact/runtime/control/tiers.h"

enum {
    RATE_UNIT = 256,
    /* The guesses may be far better in the next phase, whose first interval must not be much too long. */
    HIGHEST_RATE = 2 * RATE_UNIT,
    LOWEST_RATE = RATE_UNIT / 64,
    /* Closing costs about an instruction for each counter that is read and twenty for each byte logged. Where
     * there is much code, intervals are stretched to keep that to a small share. */
    COST_PER_BYTE = 20,
    LENGTH_PER_COST = 25,
    LONGEST_STRETCH = 4,
    /* An interval that ran less than this share in code which could be promoted is not looked at, so that in
     * the long run threads share nothing. */
    PROMOTABLE_SHARE = 256,
    PROFILED_GROUPS = 512, /* of counters. Of intervals that raise n times as many, one in n is looked at */
};

/* An interval's record, as it is written. */
typedef struct {
    uint8_t *end;
    uint32_t after_last; /* counter */
    uint32_t groups;
    int64_t instructions;
    int64_t promotable; /* of those */
} Record;

static void refill(CtContext *context)
{
    /* Half, since some charges are negative. */
    context->budget = CT_MIN(context->reserve, CT_BUDGET_LIMIT / 2);
    context->reserve -= context->budget;
    ct_paths_limit_budget(context);
}

/* `cost` is that of closing the last interval, in instructions. */
static void grant(CtContext *context, uint64_t rate, uint64_t cost)
{
    /* Lengths vary by up to a quarter, so that they cannot fall into step with the program's own period. */
    enum {
        GOLDEN_STEP = 79,
        STEPS = 128
    };
    context->dither = (context->dither + GOLDEN_STEP) % STEPS;
    uint64_t asked = ct_control()->resolution;
    uint64_t length = CT_MIN(CT_MAX(asked, cost * LENGTH_PER_COST), LONGEST_STRETCH * asked);
    length = length * (3 * STEPS / 2 + context->dither) / (2 * STEPS);
    context->granted = context->reserve = length * rate / RATE_UNIT;
    refill(context);
}

void ct_interval_open(CtContext *context)
{
    context->dither = 0;
    grant(context, RATE_UNIT, 0);
}

static void write_group(CtContext *context, uint32_t first, void *data)
{
    Record *record = data;
    const int64_t *counters = ct_context_counters(context);
    const CtCounterUse *uses = ct_cache_counters();
    int64_t any = 0;
#pragma GCC unroll 16
    for (unsigned i = 0; i < CT_COUNTER_GROUP; i++)
        any |= counters[first + i];
    record->groups++;
    if (!any)
        return;
    unsigned used = 0;
#pragma GCC unroll 16
    for (unsigned i = CT_COUNTER_GROUP; i-- > 0;)
        used += used + (counters[first + i] != 0);
    for (; used; used &= used - 1) {
        uint32_t counter = first + __builtin_ctz(used);
        int64_t count = counters[counter];
        record->end =
            ct_log_put(ct_log_put(record->end, counter + 1 - record->after_last), ct_log_encode(count));
        record->after_last = counter + 1;
        int64_t weight = count * uses[counter].instructions;
        record->instructions += weight;
        record->promotable += uses[counter].kind == CT_COUNTS_BLOCK ? weight : 0;
    }
}

/* It clears the marks. */
static Record write_record(CtContext *context, uint32_t count, uint8_t *out)
{
    Record record = {ct_log_put(out, ct_now())};
    ct_log_visit_groups(context, count, true, write_group, &record);
    record.end = ct_log_put(ct_log_put(record.end, 0), CT_MARKER_NONE);
    return record;
}

static uint64_t take_number(const uint8_t **in)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*in)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static void clear_recorded(int64_t *counters, const uint8_t *record, unsigned weight)
{
    take_number(&record);
    uint32_t after_last = 0;
    for (uint64_t step; (step = take_number(&record)); take_number(&record)) {
        after_last += step;
        if (weight)
            ct_tiers_add_count(after_last - 1, counters[after_last - 1] * weight);
        counters[after_last - 1] = 0;
    }
}

/* How many intervals this one stands for in the profile, or 0. */
static unsigned profile_weight(const CtContext *context, const Record *record)
{
    unsigned stride = 1 + record->groups / PROFILED_GROUPS;
    bool is_promotable = record->promotable * PROMOTABLE_SHARE > record->instructions;
    return is_promotable && context->dither % stride == 0 ? stride : 0;
}

static void log_interval(CtContext *context)
{
    CtLogHeader *log = &ct_context_header(context)->log;
    uint32_t count = ct_cache_counter_count();
    uint8_t *start = ct_log_reserve(context, count, CT_NEED_SPARE, false);
    if (!start) {
        log->was_full = true;
        grant(context, HIGHEST_RATE, 0);
        return;
    }

    int64_t *counters = ct_context_counters(context);
    ct_markers_forget_cuts(context);
    Record record = write_record(context, count, start);
    uint64_t size = record.end - start;
    uint64_t written = log->written + size;
    unsigned weight = profile_weight(context, &record);
    if (weight)
        ct_lock();
    __atomic_store_n(&log->written, written | CT_LOG_CLEARING, __ATOMIC_SEQ_CST);
    clear_recorded(counters, start, weight);
    __atomic_store_n(&log->written, written, __ATOMIC_RELEASE);
    if (weight) {
        ct_tiers_promote();
        ct_unlock();
    }
    uint64_t rate = context->granted * RATE_UNIT / CT_MAX(record.instructions, 1);
    grant(context, CT_MAX(CT_MIN(rate, HIGHEST_RATE), LOWEST_RATE),
          record.groups * CT_COUNTER_GROUP + size * COST_PER_BYTE);
}

void ct_interval_close(CtContext *context)
{
    if (!ct_interval_is_over(context)) {
        context->reserve += context->budget;
        refill(context);
        return;
    }
    ct_log_lock(context);
    log_interval(context);
    ct_log_unlock(context);
}
