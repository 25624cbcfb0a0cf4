#include "exact/runtime/simulation/bursts.h"

#include "exact/runtime/base/pool.h"

enum {
    /* A span's references, for each line of L1. */
    SHORTEST_SPAN = 16,
    LONGEST_SPAN = 96,
    LARGEST_WEIGHT = 256,
    AGE_PER_WEIGHT = 1 << 20,
    BURSTS_FOR_ALL_MISSES = 384, /* if the thread's misses so far were to come again */
    /* So that a short program is not sampled at all. Threads must agree on the sets of the last level. */
    UNSAMPLED_REFERENCES = 2 << 20,
    FRACTION_BITS = 32,
    NEIGHBOURS = 16, /* instructions that share a stratum */
};

static uint64_t unsampled_references;

static uint32_t scramble(uint64_t number)
{
    number *= CT_GOLDEN_RATIO;
    number = (number ^ number >> 32) * CT_GOLDEN_RATIO;
    return (number ^ number >> 29) * CT_GOLDEN_RATIO >> 32;
}

static uint32_t choose_weight(const CtBursts *bursts, uint64_t latest_misses)
{
    uint64_t by_misses =
        latest_misses ? bursts->missed / (BURSTS_FOR_ALL_MISSES * latest_misses) : UINT64_MAX;
    return 1 + CT_MIN(CT_MIN(bursts->age / AGE_PER_WEIGHT, by_misses), LARGEST_WEIGHT - 1);
}

/* The chances of the spans that follow the same code lie end to end. Each whole number of them has one point,
 * at a random place, and a span counts once for each point that it covers. That spreads the bursts over time
 * and over the loops more evenly than a draw for each. */
static CtBurst draw(CtBursts *bursts, unsigned stratum, uint32_t weight)
{
    if (weight == 1)
        return (CtBurst){1};
    CtBurst burst = {0};
    uint64_t from = bursts->chances[stratum],
             to = bursts->chances[stratum] += (1ULL << FRACTION_BITS) / weight;
    for (uint64_t whole = from >> FRACTION_BITS; whole <= to >> FRACTION_BITS; whole++) {
        uint64_t point = whole << FRACTION_BITS | scramble(1 + whole * CT_BURST_STRATA + stratum);
        if (point >= from && point < to)
            burst = (CtBurst){burst.weight + weight, 1 + (whole + stratum) % CT_MISS_REPLICATES};
    }
    return burst;
}

void ct_bursts_advance(CtBursts *bursts, CtThreadCaches *caches, CtReferenceTag tag)
{
    bool is_sampled = __atomic_load_n(&unsampled_references, __ATOMIC_RELAXED) >= UNSAMPLED_REFERENCES;
    if (is_sampled)
        caches->sample_mask = ct_caches_sample_mask();
    else if (!ct_control()->caches.is_full)
        __atomic_add_fetch(&unsampled_references, bursts->references, __ATOMIC_RELAXED);

    uint64_t lines = caches->associative_l1.capacity;
    if (!bursts->longest)
        bursts->next.weight = 1;
    bursts->most_misses = lines + lines / 2;
    if (caches->burst.weight || !bursts->longest) {
        uint64_t to_fill = bursts->references * bursts->most_misses / (caches->burst.misses + 1);
        bursts->longest = CT_MIN(CT_MAX(to_fill, SHORTEST_SPAN * lines), LONGEST_SPAN * lines);
    }
    bursts->age += bursts->references;
    bursts->missed += caches->likely_l1_misses;
    caches->burst = bursts->next;
    unsigned stratum = ct_spread(tag.number / NEIGHBOURS, CT_BURST_STRATA);
    bursts->next = draw(bursts, stratum, is_sampled ? choose_weight(bursts, caches->likely_l1_misses) : 1);
    bursts->is_shown = caches->burst.weight || bursts->next.weight;
    bursts->references = caches->likely_l1_misses = 0;
}
