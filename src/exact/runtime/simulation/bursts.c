#include "exact/runtime/simulation/bursts.h"

#include "exact/runtime/base/pool.h"

enum {
    REFERENCES_PER_LINE = 16, /* of L1, in a burst */
    AGE_SHARE = 128,
    LEAST_SHARE = 64, /* of the references that L1 is shown */
    LONGEST_WARMING = 8,
    /* So that a short program is not sampled at all. Threads must agree on the sets of the last level. */
    UNSAMPLED_REFERENCES = 2 << 20,
};

static uint64_t unsampled_references;

static uint32_t scramble(uint64_t number)
{
    number *= CT_GOLDEN_RATIO;
    number = (number ^ number >> 32) * CT_GOLDEN_RATIO;
    return (number ^ number >> 29) * CT_GOLDEN_RATIO >> 32;
}

/* Gives the distance to its burst. */
static uint32_t start_stratum(CtBursts *bursts, bool is_sampled)
{
    uint32_t distance = bursts->after;
    uint64_t longest = LEAST_SHARE * (1ULL + bursts->warming);
    bursts->length = is_sampled ? CT_MIN(1 + bursts->age / AGE_SHARE, longest) : 1;
    bursts->age += bursts->length;
    bursts->after = scramble(++bursts->count) % bursts->length;
    return distance + bursts->length - 1 - bursts->after;
}

void ct_bursts_advance(CtBursts *bursts, CtThreadCaches *caches)
{
    const CtCacheModel *model = &ct_control()->caches;
    uint32_t lines = model->levels[CT_MODEL_L1].sets * model->levels[CT_MODEL_L1].ways;
    int64_t unit = (int64_t)REFERENCES_PER_LINE * lines;
    bool is_sampled = __atomic_load_n(&unsampled_references, __ATOMIC_RELAXED) >= UNSAMPLED_REFERENCES;
    if (is_sampled)
        caches->sample_mask = ct_caches_sample_mask();
    else if (!model->is_full)
        __atomic_add_fetch(&unsampled_references, unit, __ATOMIC_RELAXED);

    uint32_t distance = bursts->stage == CT_BURST_WAITING ? bursts->warming : 0;
    if (bursts->stage == CT_BURST_MEASURING) {
        /* As long as the last burst would have taken to fill the cache. */
        bursts->warming = CT_MIN(1 + lines / (caches->burst.misses + 1), LONGEST_WARMING);
        distance = start_stratum(bursts, is_sampled);
    }
    bursts->stage = distance == 0                 ? CT_BURST_MEASURING
                    : distance <= bursts->warming ? CT_BURST_WARMING
                                                  : CT_BURST_WAITING;
    bursts->left +=
        unit * (bursts->stage == CT_BURST_WAITING ? distance - bursts->warming : CT_MAX(distance, 1));
    caches->burst = (CtBurst){distance == 0 ? bursts->length : 0,
                              bursts->length > 1 ? 1 + bursts->count % CT_MISS_REPLICATES : 0};
}
