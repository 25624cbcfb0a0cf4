/* A set is an array of tags, the latest first.
 *
 * The large caches are indexed by physical addresses, of which only the offset in the page is known. So pages
 * are dealt to the sets as a kernel might: consecutive ones spread evenly, and distant ones at random.
 *
 * A write-back is counted when its line is first dirtied, which gives it to the store that caused it. Threads
 * take no lock for the last level, since the rare race only misplaces a line. */
#include "exact/runtime/simulation/caches.h"

#include <sys/mman.h>

#include "exact/runtime/base/memory.h"
#include "exact/runtime/base/pool.h"
#include "exact/runtime/simulation/data_map.h"

enum {
    SLOTS_PER_LINE = 4,
};

/* A group is as many pages as there are classes of sets, and has a line in every class at each offset. */
typedef struct {
    uint32_t ways;
    uint32_t groups;  /* that fill one way */
    uint64_t inverse; /* of that, times 2^63 */
} Level;

static uint32_t class_bits;
static Level l2, llc;
static uint32_t *llc_tags;

static Level level_of(unsigned number)
{
    const CtCacheModel *model = &ct_control()->caches;
    uint32_t groups = model->levels[number].sets / CT_PAGE_LINES >> class_bits;
    return (Level){model->levels[number].ways, groups, (1ULL << 63) / groups + 1};
}

bool ct_caches_init(void)
{
    const CtCacheModel *model = &ct_control()->caches;
    uint32_t colours = (model->levels[CT_MODEL_L2].sets | model->levels[CT_MODEL_LLC].sets) / CT_PAGE_LINES;
    class_bits = CT_MIN(__builtin_ctz(colours), CT_CLASS_BITS);
    l2 = level_of(CT_MODEL_L2);
    llc = level_of(CT_MODEL_LLC);
    llc_tags = ct_place(CT_PLACE_LAST_LEVEL);
    size_t size = sizeof *llc_tags * model->levels[CT_MODEL_LLC].sets * llc.ways;
    return ct_map_private(llc_tags, size, PROT_READ | PROT_WRITE) == 0;
}

static void start_associative(CtAssociativeCache *cache, uint32_t capacity)
{
    cache->capacity = cache->clock = capacity;
    cache->slot_count = CT_MIN(SLOTS_PER_LINE * capacity, CT_HISTORY_SLOTS);
}

void ct_caches_start(CtThreadCaches *caches, CtContext *context)
{
    caches->misses.context = context;
    caches->l1_set_mask = ct_control()->caches.levels[CT_MODEL_L1].sets - 1;
    caches->l1_ways = ct_control()->caches.levels[CT_MODEL_L1].ways;
    caches->l2_ways = l2.ways;
    start_associative(&caches->associative_l1, (caches->l1_set_mask + 1) * caches->l1_ways);
    start_associative(&caches->associative_l2, l2.ways * l2.groups * CT_PAGE_LINES);
}

uint64_t ct_caches_sample_mask(void)
{
    return (1U << class_bits) - 1;
}

/* Whether the line was there. Either way it is now the latest. The tags before it move up, four at a time as
 * far as it is not among them. */
CT_USES_VECTORS static inline bool use(uint32_t *set, unsigned ways, uint32_t tag)
{
    if ((set[0] ^ tag) <= CT_DIRTY)
        return true;
    const CtWords none = {0};
    CtWords carried = {tag};
    uint32_t *way = set, *end = set + ways;
    for (; way + CT_VECTOR_WORDS <= end; way += CT_VECTOR_WORDS) {
        CtWords tags = *(CtWords *)way;
        if (ct_lane_bits((tags & ~CT_DIRTY) == tag))
            break;
        *(CtWords *)way = CT_SHUFFLE(tags, none, 4, 0, 1, 2) | carried;
        carried = CT_SHUFFLE(tags, none, 3, 4, 5, 6);
    }
    for (uint32_t moved = carried[0]; way < end; way++) {
        uint32_t next = *way;
        *way = moved;
        moved = next;
        if ((moved ^ tag) <= CT_DIRTY) {
            set[0] = moved;
            return true;
        }
    }
    return false;
}

static void evict(uint32_t *set, unsigned ways, uint32_t tag)
{
    unsigned kept = 0;
    for (unsigned way = 0; way < ways; way++)
        if ((set[way] & ~CT_DIRTY) != tag)
            set[kept++] = set[way];
    if (kept < ways)
        set[kept] = 0;
}

static inline bool use_associative(CtAssociativeCache *cache, uint64_t line)
{
    typeof(cache->slots[0]) *slot = &cache->slots[ct_spread(line, cache->slot_count)];
    if (slot->line == (uint32_t)line && cache->clock - slot->taken_at <= cache->capacity)
        return true;
    slot->line = line;
    slot->taken_at = cache->clock++;
    return false;
}

static inline uint64_t *amounts_of(CtThreadCaches *caches, uint64_t line, CtReferenceTag tag,
                                   unsigned replicate)
{
    return ct_misses_of(&caches->misses, tag.number, ct_data_at(line), replicate);
}

CT_USES_VECTORS void ct_caches_use_l1(CtThreadCaches *caches, uint64_t line, CtReferenceTag tag)
{
    if (tag.kind == CT_ACCESS_NONTEMPORAL)
        return;
    uint32_t *set = caches->l1 + (line & caches->l1_set_mask) * caches->l1_ways;
    bool would_hit = use_associative(&caches->associative_l1, line);
    if (use(set, caches->l1_ways, line << 1) || !caches->burst.weight)
        return;
    caches->burst.misses++;
    uint64_t *amounts = amounts_of(caches, line, tag, caches->burst.replicate);
    amounts[CT_L1_MISSES] += caches->burst.weight;
    amounts[CT_L1_CONFLICTS] += would_hit ? caches->burst.weight : 0;
}

/* For the group's lines of class 0. Each class has its sets together, after those of the one before. */
static uint32_t first_set(const Level *level, uint64_t group)
{
    uint64_t round = (unsigned __int128)group * level->inverse >> 63;
    uint32_t place = group - round * level->groups + ct_spread(round, level->groups);
    place -= place >= level->groups ? level->groups : 0;
    return place * CT_PAGE_LINES * level->ways;
}

static inline const CtPageSets *sets_of(CtThreadCaches *caches, uint64_t page)
{
    CtPageSets *sets = &caches->recent[page % CT_RECENT_PAGES];
    uint64_t group = page >> class_bits;
    if (sets->page != (uint32_t)(page + 1))
        *sets = (CtPageSets){page + 1, group << 1, first_set(&l2, group), first_set(&llc, group)};
    return sets;
}

static inline unsigned replicate_of(uint64_t line, uint64_t weight)
{
    return weight == 1 ? 0 : 1 + ct_spread(line >> CT_CLASS_BITS, CT_MISS_REPLICATES);
}

CT_USES_VECTORS void ct_caches_use_outer(CtThreadCaches *caches, uint64_t line, CtReferenceTag tag)
{
    const CtPageSets *sets = sets_of(caches, line / CT_PAGE_LINES);
    uint32_t *near = caches->l2 + sets->l2_set + line % CT_PAGE_LINES * l2.ways;
    uint32_t *far = llc_tags + sets->llc_set + line % CT_PAGE_LINES * llc.ways;
    uint64_t weight = caches->sample_mask + 1;
    size_t class = weight > 1 ? 0 : ct_line_class(line) & ct_caches_sample_mask();
    if (class) {
        near += class * l2.groups * CT_PAGE_LINES * l2.ways;
        far += class * llc.groups * CT_PAGE_LINES * llc.ways;
    }
    if (tag.kind == CT_ACCESS_NONTEMPORAL) {
        evict(near, l2.ways, sets->tag);
        evict(far, llc.ways, sets->tag);
        return;
    }
    uint32_t dirties = tag.kind != CT_ACCESS_LOAD;
    bool would_hit = !class && use_associative(&caches->associative_l2, line);
    bool is_old = (near[0] ^ sets->tag) > CT_DIRTY && (near[1] ^ sets->tag) > CT_DIRTY;
    caches->likely_l1_misses += is_old ? weight : 0;
    bool hits = use(near, l2.ways, sets->tag);
    if (hits && (near[0] & CT_DIRTY) >= dirties)
        return;
    near[0] |= dirties;
    bool is_read = !use(far, llc.ways, sets->tag) && !hits;
    bool is_written = dirties > (far[0] & CT_DIRTY);
    if (hits && !is_written)
        return;
    uint64_t *amounts = amounts_of(caches, line, tag, replicate_of(line, weight));
    amounts[CT_L2_MISSES] += hits ? 0 : weight;
    if (would_hit && !hits)
        amounts[CT_L2_CONFLICTS] += weight > 1 ? weight : ct_caches_sample_mask() + 1;
    if (is_read) {
        amounts[CT_LLC_MISSES] += weight;
        amounts[CT_MEMORY_READ_BYTES] += tag.kind == CT_ACCESS_WHOLE_LINES ? 0 : weight * CT_LINE_SIZE;
    }
    if (is_written) {
        far[0] |= CT_DIRTY;
        amounts[CT_MEMORY_WRITE_BYTES] += weight * CT_LINE_SIZE;
    }
}

void ct_caches_write_through(CtThreadCaches *caches, uint64_t address, uint64_t bytes, uint64_t weight,
                             CtReferenceTag tag)
{
    uint64_t line = address / CT_LINE_SIZE;
    amounts_of(caches, line, tag, replicate_of(line, weight))[CT_MEMORY_WRITE_BYTES] += bytes * weight;
}
