#include "exact/thread_counts.h"

#include "base/order.h"
#include "exact/miss_counts.h"
#include "exact/sheets.h"

/* An interval with less work than this is a thread waiting. */
static const double LEAST_WORK_SHARE = 0.05;

/* An interval that is so near the last one to be classified goes to the same cluster. */
static const float REPEAT_DISTANCE = 0.1F;

enum {
    DETAIL_SHARE = 200, /* of an interval's work, under which a region's blocks are not told apart */
    LEAST_UNMERGED = 1024,
};

/* What an interval has counted in one region. */
typedef struct {
    CtId region;
    uint64_t end; /* when the thread last left it */
    int64_t entries;
    GArray *counts; /* CtBlockCount, in which a counter may come several times */
    guint merged;   /* its length when none did */
} Part;

struct CtThreadCounts {
    CtCountWriter *count_writer;
    CtTranslatedCode *code;
    const CtThreadRegions *regions;
    CtId thread;
    CtHistory *history;
    CtSheets *sheets;
    CtMissCounts *misses;
    uint64_t written_to;
    CtId last_cluster;
    GArray *classified; /* CtBlockCount, of the last interval that was */
    int64_t classified_work;
    GHashTable *parts;      /* of the open interval, by region */
    GPtrArray *provisional; /* Parts, as they were added to `provisional_cluster`; or NULL */
    CtId provisional_cluster;
};

static Part *new_part(CtId region)
{
    return g_memdup2(&(Part){region, .counts = g_array_new(false, false, sizeof(CtBlockCount))},
                     sizeof(Part));
}

static void free_part(void *data)
{
    Part *part = data;
    g_array_unref(part->counts);
    g_free(part);
}

CtThreadCounts *ct_thread_counts_new(CtCountWriter *count_writer, CtTranslatedCode *code,
                                     const CtThreadRegions *regions, CtId thread, uint64_t start)
{
    CtThreadCounts *thread_counts = g_new(CtThreadCounts, 1);
    *thread_counts = (CtThreadCounts){
        .count_writer = count_writer,
        .code = code,
        .regions = regions,
        .thread = thread,
        .history = ct_history_new(count_writer, thread, start),
        .sheets = ct_sheets_new(count_writer, code),
        .misses = ct_miss_counts_new(count_writer, code),
        .written_to = start,
        .classified = g_array_new(false, false, sizeof(CtBlockCount)),
        .parts = g_hash_table_new_full(NULL, NULL, NULL, free_part),
    };
    return thread_counts;
}

void ct_thread_counts_free(CtThreadCounts *thread_counts)
{
    ct_sheets_free(thread_counts->sheets);
    ct_miss_counts_free(thread_counts->misses);
    ct_history_free(thread_counts->history);
    g_array_unref(thread_counts->classified);
    g_hash_table_unref(thread_counts->parts);
    g_clear_pointer(&thread_counts->provisional, g_ptr_array_unref);
    g_free(thread_counts);
}

static void write_sheets(CtThreadCounts *thread_counts, uint64_t now)
{
    now = MAX(now, thread_counts->written_to + 1);
    CtMeasurement common = {
        .time = now, .span = now - thread_counts->written_to, .thread = thread_counts->thread};
    ct_sheets_write(thread_counts->sheets, common);
    ct_miss_counts_write(thread_counts->misses, common);
    thread_counts->written_to = now;
}

static Part *part_of(CtThreadCounts *thread_counts, CtId region)
{
    Part *part = g_hash_table_lookup(thread_counts->parts, GUINT_TO_POINTER(region));
    if (!part)
        g_hash_table_insert(thread_counts->parts, GUINT_TO_POINTER(region), part = new_part(region));
    return part;
}

void ct_thread_counts_add_part(CtThreadCounts *thread_counts, CtId region, const GArray *counts, uint64_t end)
{
    Part *part = part_of(thread_counts, region);
    part->end = end;
    g_array_append_vals(part->counts, counts->data, counts->len);
    if (part->counts->len > 2 * part->merged + LEAST_UNMERGED) {
        ct_sum_counts(part->counts);
        part->merged = part->counts->len;
    }
}

void ct_thread_counts_add_misses(CtThreadCounts *thread_counts, const GArray *entries)
{
    CtId region = ct_thread_regions_current(thread_counts->regions);
    if (region != CT_PAUSED)
        ct_miss_counts_add(thread_counts->misses, entries, region);
}

void ct_thread_counts_add_entry(CtThreadCounts *thread_counts)
{
    part_of(thread_counts, ct_thread_regions_current(thread_counts->regions))->entries++;
}

static int compare_ends(const void *left, const void *right)
{
    const Part *a = *(const Part *const *)left, *b = *(const Part *const *)right;
    return CT_COMPARE(a->end, b->end) ?: CT_COMPARE(a->region, b->region);
}

static void append_counts(GArray *to, const GArray *counts, int sign)
{
    g_array_append_vals(to, counts->data, counts->len);
    for (guint i = to->len - counts->len; i < to->len; i++)
        g_array_index(to, CtBlockCount, i).count *= sign;
}

/* g_array_copy would also take the room that `counts` has to spare. */
static GArray *copy_counts(const GArray *counts)
{
    return g_array_append_vals(g_array_new(false, false, sizeof(CtBlockCount)), counts->data, counts->len);
}

/* The Parts that make up the open interval's counts, in the order of their ends. One of them may refer to
 * `counts`. */
static GPtrArray *divide(const CtThreadCounts *thread_counts, GArray *counts, uint64_t end)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(free_part);
    bool is_whole = g_hash_table_size(thread_counts->parts) == 0;
    Part *rest = g_new(Part, 1);
    *rest = (Part){ct_thread_regions_current(thread_counts->regions), end,
                   .counts = is_whole ? g_array_ref(counts) : copy_counts(counts)};
    GHashTableIter known;
    g_hash_table_iter_init(&known, thread_counts->parts);
    for (const Part *part; g_hash_table_iter_next(&known, NULL, (void **)&part);) {
        if (part->region == rest->region) {
            rest->entries = part->entries;
            continue;
        }
        Part *copy = g_memdup2(part, sizeof *part);
        copy->counts = g_array_copy(part->counts);
        ct_sum_counts(copy->counts);
        append_counts(rest->counts, copy->counts, -1);
        g_ptr_array_add(parts, copy);
    }
    if (parts->len > 0)
        ct_sum_counts(rest->counts);
    g_ptr_array_sort(parts, compare_ends);
    g_ptr_array_add(parts, rest);
    return parts;
}

static void enter(CtThreadCounts *thread_counts, CtId cluster, const GPtrArray *parts, int sign)
{
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = parts->pdata[i];
        if (part->region != CT_PAUSED)
            ct_sheets_add(thread_counts->sheets, cluster, part->region, part->counts, part->entries, sign);
    }
}

static CtId classify(CtThreadCounts *thread_counts, const GArray *counts, int64_t work)
{
    const CtCounterTraits *traits = ct_translated_code_traits(thread_counts->code);
    CtId likely = ct_history_last_work(thread_counts->history);
    if (work > 0 && thread_counts->classified_work > 0 &&
        ct_counter_traits_are_alike(traits, counts, work, thread_counts->classified,
                                    thread_counts->classified_work, REPEAT_DISTANCE))
        return likely;
    g_array_append_vals(g_array_set_size(thread_counts->classified, 0), counts->data, counts->len);
    thread_counts->classified_work = work;

    CtClusterer *clusterer = thread_counts->count_writer->clusterer;
    CtSparseSignature *signature = &thread_counts->count_writer->signature;
    ct_sparse_signature_empty(signature);
    ct_counter_traits_sign(traits, counts, work / DETAIL_SHARE, signature);
    CtId cluster = ct_clusterer_find(clusterer, signature, likely);
    if (cluster)
        return cluster;
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(CtBlockCount));
    ct_counter_traits_derive(traits, counts, blocks);
    return ct_clusterer_add(clusterer, signature, blocks->len);
}

static void take_back_provisional(CtThreadCounts *thread_counts)
{
    g_autoptr(GPtrArray) parts = g_steal_pointer(&thread_counts->provisional);
    if (parts)
        enter(thread_counts, thread_counts->provisional_cluster, parts, -1);
}

/* The counts without those of a pause, or NULL if there was none. */
static GArray *leave_out_pause(const GPtrArray *parts)
{
    bool has_pause = false;
    for (guint i = 0; i < parts->len; i++)
        has_pause |= ((const Part *)parts->pdata[i])->region == CT_PAUSED;
    if (!has_pause)
        return NULL;
    GArray *kept = g_array_new(false, false, sizeof(CtBlockCount));
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = parts->pdata[i];
        if (part->region != CT_PAUSED)
            append_counts(kept, part->counts, 1);
    }
    ct_merge_counts(kept);
    return kept;
}

/* Returns the instructions that are outside pauses. */
static int64_t find_cluster(CtThreadCounts *thread_counts, const GArray *counts, const GPtrArray *parts)
{
    g_autoptr(GArray) kept = leave_out_pause(parts);
    if (kept && kept->len == 0)
        return 0;
    CtInstructionTotals instructions =
        ct_counter_traits_total(ct_translated_code_traits(thread_counts->code), kept ?: counts);
    if (!kept)
        ct_count_writer_count_interval(thread_counts->count_writer, instructions.all);
    bool is_waiting = (double)instructions.work < LEAST_WORK_SHARE * (double)instructions.all;
    thread_counts->last_cluster =
        is_waiting ? CT_WAITING_CLUSTER : classify(thread_counts, kept ?: counts, instructions.work);
    return instructions.all;
}

void ct_thread_counts_add_interval(CtThreadCounts *thread_counts, GArray *counts, uint64_t end)
{
    take_back_provisional(thread_counts);
    if (counts->len == 0)
        return;
    g_autoptr(GPtrArray) parts = divide(thread_counts, counts, end);
    g_hash_table_remove_all(thread_counts->parts);
    int64_t instructions = find_cluster(thread_counts, counts, parts);
    enter(thread_counts, thread_counts->last_cluster, parts, 1);
    const CtCounterTraits *traits = ct_translated_code_traits(thread_counts->code);
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = parts->pdata[i];
        int64_t misses[CT_MISS_COLUMNS] = {0};
        ct_miss_counts_total(thread_counts->misses, part->region, misses);
        if (part->region == CT_PAUSED || !thread_counts->last_cluster)
            ct_history_skip(thread_counts->history, part->end);
        else if (part->counts->len > 0)
            ct_history_add(thread_counts->history, thread_counts->last_cluster, part->region, part->end,
                           parts->len == 1 ? instructions : ct_counter_traits_total(traits, part->counts).all,
                           misses);
    }
    ct_miss_counts_close_interval(thread_counts->misses, thread_counts->last_cluster);
    if (ct_sheets_are_large(thread_counts->sheets) || ct_miss_counts_are_large(thread_counts->misses))
        write_sheets(thread_counts, end);
}

void ct_thread_counts_add_provisional(CtThreadCounts *thread_counts, const GArray *counts)
{
    take_back_provisional(thread_counts);
    g_autoptr(GArray) kept = copy_counts(counts);
    thread_counts->provisional = divide(thread_counts, kept, 0);
    thread_counts->provisional_cluster = thread_counts->last_cluster;
    enter(thread_counts, thread_counts->provisional_cluster, thread_counts->provisional, 1);
}

/* They come by another way than the intervals, so they go to the latest cluster. */
static void write_corrections(CtThreadCounts *thread_counts, uint32_t slot)
{
    g_autoptr(GArray) corrections = ct_translated_code_take_corrections(thread_counts->code, slot);
    CtMeasurement common = {.time = thread_counts->written_to,
                            .span = 1,
                            .thread = thread_counts->thread,
                            .cluster = thread_counts->last_cluster};
    for (guint i = 0; corrections && i < corrections->len; i++) {
        const CtCorrectionRecord *cut = &g_array_index(corrections, CtCorrectionRecord, i);
        common.region = ct_thread_regions_at(thread_counts->regions, cut->time);
        if (common.region == CT_PAUSED)
            continue;
        uint32_t offset = MIN(cut->offset, UINT16_MAX);
        uint32_t block = cut->idle_lanes
                             ? ct_translated_code_find_lanes(thread_counts->code, cut->block, &offset)
                             : cut->block;
        int64_t times = MAX(cut->idle_lanes, 1);
        ct_count_writer_write_block(thread_counts->count_writer, thread_counts->code, &common, block,
                                    cut->counted ? offset : 0, cut->counted ? UINT_MAX : offset,
                                    cut->counted ? -times : times);
    }
}

void ct_thread_counts_flush(CtThreadCounts *thread_counts, uint32_t slot, uint64_t now)
{
    write_sheets(thread_counts, now);
    if (thread_counts->last_cluster)
        write_corrections(thread_counts, slot);
    ct_history_flush(thread_counts->history);
}

CtId ct_thread_counts_cluster_at(CtThreadCounts *thread_counts, uint64_t time)
{
    return ct_history_cluster_at(thread_counts->history, time);
}

CtId ct_thread_counts_last_cluster(const CtThreadCounts *thread_counts)
{
    return thread_counts->last_cluster;
}
