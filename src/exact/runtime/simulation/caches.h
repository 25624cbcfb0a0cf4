/* The model: an L1 and an L2 for each thread, and a last level that they share. Each replaces the line that
 * was used least recently.
 *
 * L1 is shown every reference, but only in bursts. The other two are shown all that falls in one of their
 * sets in sixteen. Those sets lie on a diagonal, so that they have their share of every page and of every
 * offset in a page, and a stride of 4,096 bytes is sampled like any other.
 *
 * Most references are to the latest line of their set, and end in the inline functions here. */
#pragma once

#include "exact/runtime/cache/trace.h"
#include "exact/runtime/simulation/misses.h"
#include "exact/runtime/simulation/vectors.h"

enum {
    CT_LARGEST_L1 = (1 << 20) / CT_LINE_SIZE,
    CT_LARGEST_L2 = (16 << 20) / CT_LINE_SIZE,
    CT_HISTORY_SLOTS = 1 << 15,
    CT_RECENT_PAGES = 512,
    CT_CLASS_BITS = 4,
    CT_CLASS_FACTOR = CT_GOLDEN_RATIO >> 48,
    CT_DIRTY = 1, /* in a tag */
};

/* Stands for a fully associative cache, which replaces its oldest line. */
typedef struct {
    uint32_t capacity;
    uint32_t slot_count;
    uint32_t clock; /* counts the lines that it has taken in */
    struct {
        uint32_t line;
        uint32_t taken_at;
    } slots[CT_HISTORY_SLOTS];
} CtAssociativeCache;

/* L1's current burst, and what a miss in it stands for. */
typedef struct {
    uint32_t weight; /* 0 while the cache is warming up */
    uint32_t replicate;
    uint32_t misses; /* so far */
} CtBurst;

/* Where a page's sampled lines go. The sets are those of offset 0, as places among a level's tags. */
typedef struct {
    uint32_t page; /* its low bits, plus one */
    uint32_t tag;
    uint32_t l2_set;
    uint32_t llc_set;
} CtPageSets;

typedef struct {
    uint64_t sample_mask; /* one less than the sets that a simulated one stands for */
    CtBurst burst;
    uint64_t
        likely_l1_misses; /* from the sampled lines that were not among the latest two of their set in L2 */
    uint32_t l1_set_mask, l1_ways, l2_ways;
    CtPageSets recent[CT_RECENT_PAGES];
    uint32_t l1[CT_LARGEST_L1];
    uint32_t l2[CT_LARGEST_L2];
    CtAssociativeCache associative_l1, associative_l2;
    CtMissTable misses;
} CtThreadCaches;

bool ct_caches_init(void);

/* `caches` holds zeros. Every set is simulated at first. */
void ct_caches_start(CtThreadCaches *caches, CtContext *context);

/* The `sample_mask` that the geometry allows. */
uint64_t ct_caches_sample_mask(void);

/* Counts non-temporal stores, which the functions below do not. `weight` is 1 unless they are a sample. */
void ct_caches_write_through(CtThreadCaches *caches, uint64_t address, uint64_t bytes, uint64_t weight,
                             CtReferenceTag tag);

/* For the functions below. */
void ct_caches_use_l1(CtThreadCaches *caches, uint64_t line, CtReferenceTag tag);
void ct_caches_use_outer(CtThreadCaches *caches, uint64_t line, CtReferenceTag tag);

/* A line is in a sampled set if this has no bit of the mask. It counts up along a page, and from one page to
 * the next, and each group of pages starts at a random class. */
static inline uint64_t ct_line_class(uint64_t line)
{
    uint64_t page = line / CT_PAGE_LINES;
    return line + page + ((page >> CT_CLASS_BITS) * CT_CLASS_FACTOR >> (16 - CT_CLASS_BITS));
}

/* Whether some bytes reach a sampled line, if they stay in their page. */
static inline bool ct_caches_may_sample(uint64_t sample_mask, uint64_t address, uint64_t size)
{
    uint64_t shifted = ct_line_class(address / CT_LINE_SIZE) * CT_LINE_SIZE + address % CT_LINE_SIZE;
    return ((shifted + size - 1) & (sample_mask << CT_LINE_BITS | (CT_LINE_SIZE - 1))) <
           size + CT_LINE_SIZE - 1;
}

/* The same for four references, from the low words of their addresses. A lane is all ones if so. */
CT_USES_VECTORS static inline CtWords ct_caches_may_sample_each(uint64_t sample_mask, CtWords addresses,
                                                                CtWords sizes)
{
    CtWords starts = (CtWords)((CtHalfWords)(addresses >> 16) * CT_CLASS_FACTOR);
    CtWords classes = (addresses >> 12) + (starts >> (16 - CT_CLASS_BITS));
    CtWords ends = addresses + (classes << CT_LINE_BITS) + sizes - 1;
    return (CtSignedWords)(ends & (uint32_t)(sample_mask << CT_LINE_BITS | (CT_LINE_SIZE - 1))) <
           (CtSignedWords)(sizes + CT_LINE_SIZE - 1);
}

/* Shows L1 one reference. */
static inline void ct_caches_touch_l1(CtThreadCaches *caches, uint64_t address, CtReferenceTag tag)
{
    uint64_t line = address / CT_LINE_SIZE, last = (address + tag.size - 1) / CT_LINE_SIZE;
    do {
        if (caches->l1[(line & caches->l1_set_mask) * caches->l1_ways] != (uint32_t)line << 1)
            ct_caches_use_l1(caches, line, tag);
    } while (line++ < last);
}

static inline bool ct_caches_is_latest(const CtThreadCaches *caches, uint64_t line, CtReferenceTag tag)
{
    const CtPageSets *sets = &caches->recent[line / CT_PAGE_LINES % CT_RECENT_PAGES];
    uint32_t latest = caches->l2[sets->l2_set + line % CT_PAGE_LINES * caches->l2_ways];
    return sets->page == (uint32_t)(line / CT_PAGE_LINES + 1) && tag.kind != CT_ACCESS_NONTEMPORAL &&
           (latest | (tag.kind == CT_ACCESS_LOAD)) == (sets->tag | CT_DIRTY);
}

/* Shows the other levels the sampled lines among some bytes. */
static inline void ct_caches_touch_outer(CtThreadCaches *caches, uint64_t address, uint64_t size,
                                         CtReferenceTag tag)
{
    uint64_t mask = caches->sample_mask, last = (address + size - 1) / CT_LINE_SIZE;
    for (uint64_t first = address / CT_LINE_SIZE; first <= last; first = (first | (CT_PAGE_LINES - 1)) + 1) {
        uint64_t end = CT_MIN(first | (CT_PAGE_LINES - 1), last);
        for (uint64_t line = first + (-ct_line_class(first) & mask); line <= end; line += mask + 1)
            if (!mask || !ct_caches_is_latest(caches, line, tag))
                ct_caches_use_outer(caches, line, tag);
    }
}
