/* Counting down exactly would cost a second write in every block, all to one word. So in fragments only the
 * blocks that close a loop, call or jump indirectly charge the budget, each with a guess at the instructions
 * since the last such block, and in regions the counted edges do. Every interval's true length then corrects
 * the next one's budget. */
#include "exact/runtime/control/intervals.h"

#include <sys/resource.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/cache.h"
#include "exact/runtime/control/paths.h"
#include "exact/runtime/control/tiers.h"

enum {
    RATE_UNIT = 256,
    /* The guesses may be far better in the next phase, whose first interval must not be much too long. */
    HIGHEST_RATE = 2 * RATE_UNIT,
    LOWEST_RATE = RATE_UNIT / 64,
    FIRST_LOG_SIZE = 256 << 10,
    BACKLOG_SHARE = 512, /* of a limited address space, for each thread */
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

static uint8_t *put_number(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = value | 0x80;
    *out++ = value;
    return out;
}

static void write_group(const int64_t *counters, uint32_t first, Record *record)
{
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
            put_number(put_number(record->end, counter + 1 - record->after_last), ct_log_encode(count));
        record->after_last = counter + 1;
        int64_t weight = count * uses[counter].instructions;
        record->instructions += weight;
        record->promotable += uses[counter].kind == CT_COUNTS_BLOCK ? weight : 0;
    }
}

/* It clears the marks, eight at a time. */
static Record write_record(CtContext *context, uint32_t count, uint8_t *out)
{
    Record record = {put_number(out, ct_now())};
    uint64_t *marks = (uint64_t *)ct_context_marks(context);
    const uint64_t *lasting = (const uint64_t *)ct_cache_marks();
    for (uint32_t word = 0; word * sizeof *marks * CT_COUNTER_GROUP < count; word++) {
        for (uint64_t left = marks[word] | lasting[word]; left; left &= left - 1) {
            uint32_t first = (word * sizeof *marks + __builtin_ctzll(left) / 8) * CT_COUNTER_GROUP;
            if (first < count)
                write_group(ct_context_counters(context), first, &record);
        }
        marks[word] = 0;
    }
    record.end = put_number(record.end, 0);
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

static bool make_room(CtContext *context, uint64_t backlog, uint32_t counters)
{
    uint64_t wanted = backlog + (uint64_t)(counters + CT_COUNTER_GROUP) * CT_LOG_ENTRY_LIMIT;
    if (backlog <= CT_LOG_SIZE && wanted <= context->log_size)
        return true;
    if (CT_MAX(backlog, wanted) > CT_LOG_SIZE || !ct_recorder_is_alive() ||
        backlog > ct_limit(RLIMIT_AS) / BACKLOG_SHARE)
        return false;
    ct_lock();
    bool has_room = ct_pool_extend(&ct_context_header(context)->log.memory, ct_context_log(context),
                                   &context->log_size, CT_MAX(wanted, FIRST_LOG_SIZE), CT_NEED_SPARE);
    ct_unlock();
    return has_room;
}

void ct_interval_close(CtContext *context)
{
    int64_t left = (int64_t)context->reserve + context->budget;
    if (left > 0) {
        context->reserve = left;
        refill(context);
        return;
    }
    CtLogHeader *log = &ct_context_header(context)->log;
    uint64_t written = log->written;
    if (__atomic_load_n(&log->read, __ATOMIC_ACQUIRE) == written)
        log->base = written;
    uint32_t count = ct_cache_counter_count();
    if (!make_room(context, written - log->base, count)) {
        log->was_full = true;
        grant(context, HIGHEST_RATE, 0);
        return;
    }

    int64_t *counters = ct_context_counters(context);
    uint8_t *start = ct_context_log(context) + (written - log->base);
    Record record = write_record(context, count, start);
    uint64_t size = record.end - start;
    written += size;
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
