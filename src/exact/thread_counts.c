#include "exact/thread_counts.h"

/* An interval with less work than this is a thread waiting. */
static const double LEAST_WORK_SHARE = 0.05;

/* An interval that is so near the last one to be classified goes to the same cluster. */
static const float REPEAT_DISTANCE = 0.03F;

enum {
    DETAIL_SHARE = 200, /* of an interval's work, under which a region's blocks are not told apart */
    PAGE_COUNTERS = 32,
    PAGE_LIMIT = 1 << 16, /* 16 MiB; past that they are written without waiting for the next flush */
};

typedef struct {
    int64_t counts[PAGE_COUNTERS];
} Page;

struct CtThreadCounts {
    CtCountWriter *count_writer;
    CtTranslatedCode *code;
    CtId thread;
    CtHistory *history;
    GPtrArray *sheets[CT_WAITING_CLUSTER + 1]; /* for each cluster, Pages by number with NULL gaps; or NULL */
    guint page_count;
    uint64_t written_to;
    CtId last_cluster;
    GArray *classified; /* CtBlockCount, of the last interval that was */
    int64_t classified_work;
    GArray *left_out;    /* CtBlockCount */
    GArray *provisional; /* likewise, as they were added to `provisional_cluster` */
    CtId provisional_cluster;
};

CtThreadCounts *ct_thread_counts_new(CtCountWriter *count_writer, CtTranslatedCode *code, CtId thread,
                                     uint64_t start)
{
    CtThreadCounts *thread_counts = g_new(CtThreadCounts, 1);
    *thread_counts = (CtThreadCounts){
        .count_writer = count_writer,
        .code = code,
        .thread = thread,
        .history = ct_history_new(count_writer, thread, start),
        .written_to = start,
        .classified = g_array_new(false, false, sizeof(CtBlockCount)),
        .left_out = g_array_new(false, false, sizeof(CtBlockCount)),
        .provisional = g_array_new(false, false, sizeof(CtBlockCount)),
    };
    return thread_counts;
}

void ct_thread_counts_free(CtThreadCounts *thread_counts)
{
    for (CtId cluster = 0; cluster <= CT_WAITING_CLUSTER; cluster++)
        g_clear_pointer(&thread_counts->sheets[cluster], g_ptr_array_unref);
    ct_history_free(thread_counts->history);
    g_array_unref(thread_counts->classified);
    g_array_unref(thread_counts->left_out);
    g_array_unref(thread_counts->provisional);
    g_free(thread_counts);
}

static void enter(CtThreadCounts *thread_counts, CtId cluster, const GArray *counts, int sign)
{
    if (counts->len == 0)
        return;
    if (!thread_counts->sheets[cluster])
        thread_counts->sheets[cluster] = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *sheet = thread_counts->sheets[cluster];
    uint32_t known = ct_translated_code_counter_count(thread_counts->code);
    if (sheet->len <= known / PAGE_COUNTERS)
        g_ptr_array_set_size(sheet, (int)(known / PAGE_COUNTERS + 1));
    for (const CtBlockCount *at = (void *)counts->data, *end = at + counts->len;
         at < end && at->counter < known; at++) {
        Page **page = (Page **)&sheet->pdata[at->counter / PAGE_COUNTERS];
        if (!*page) {
            *page = g_new0(Page, 1);
            thread_counts->page_count++;
        }
        (*page)->counts[at->counter % PAGE_COUNTERS] += sign * at->count;
    }
}

/* Replaces the sums of regions' counters with the counts of blocks. */
static void derive_sheet(CtThreadCounts *thread_counts, CtId cluster)
{
    const CtCounterTraits *traits = ct_translated_code_traits(thread_counts->code);
    const GPtrArray *sheet = thread_counts->sheets[cluster];
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(CtBlockCount));
    for (guint number = 0; number < sheet->len; number++) {
        Page *page = sheet->pdata[number];
        for (guint i = 0; page && i < PAGE_COUNTERS; i++) {
            CtBlockCount sum = {number * PAGE_COUNTERS + i, page->counts[i]};
            if (sum.count && ct_counter_traits_is_edge(traits, sum.counter)) {
                g_array_append_val(edges, sum);
                page->counts[i] = 0;
            }
        }
    }
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(CtBlockCount));
    ct_counter_traits_derive(traits, edges, blocks);
    enter(thread_counts, cluster, blocks, 1);
}

static void write_sheets(CtThreadCounts *thread_counts, uint64_t now)
{
    now = MAX(now, thread_counts->written_to + 1);
    CtMeasurement common = {
        .time = now, .span = now - thread_counts->written_to, .thread = thread_counts->thread};
    for (; common.cluster <= CT_WAITING_CLUSTER; common.cluster++) {
        if (!thread_counts->sheets[common.cluster])
            continue;
        derive_sheet(thread_counts, common.cluster);
        g_autoptr(GPtrArray) sheet = g_steal_pointer(&thread_counts->sheets[common.cluster]);
        for (guint number = 0; number < sheet->len; number++) {
            const Page *page = sheet->pdata[number];
            for (guint i = 0; page && i < PAGE_COUNTERS; i++)
                if (page->counts[i])
                    ct_count_writer_write_block(thread_counts->count_writer, thread_counts->code, &common,
                                                number * PAGE_COUNTERS + i, 0, UINT_MAX, page->counts[i]);
        }
    }
    thread_counts->page_count = 0;
    thread_counts->written_to = now;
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
    enter(thread_counts, thread_counts->provisional_cluster, thread_counts->provisional, -1);
    g_array_set_size(thread_counts->provisional, 0);
}

void ct_thread_counts_add_interval(CtThreadCounts *thread_counts, const GArray *counts, uint64_t end)
{
    take_back_provisional(thread_counts);
    if (counts->len == 0)
        return;
    const CtCounterTraits *traits = ct_translated_code_traits(thread_counts->code);
    CtInstructionTotals instructions = ct_counter_traits_total(traits, counts);
    ct_count_writer_count_interval(thread_counts->count_writer, instructions.all);
    bool is_waiting = (double)instructions.work < LEAST_WORK_SHARE * (double)instructions.all;
    thread_counts->last_cluster =
        is_waiting ? CT_WAITING_CLUSTER : classify(thread_counts, counts, instructions.work);
    enter(thread_counts, thread_counts->last_cluster, counts, 1);
    if (thread_counts->left_out->len > 0) {
        enter(thread_counts, thread_counts->last_cluster, thread_counts->left_out, -1);
        instructions.all -= ct_counter_traits_total(traits, thread_counts->left_out).all;
        g_array_set_size(thread_counts->left_out, 0);
    }
    ct_history_add(thread_counts->history, thread_counts->last_cluster, end, instructions.all);
    if (thread_counts->page_count > PAGE_LIMIT)
        write_sheets(thread_counts, end);
}

void ct_thread_counts_leave_out(CtThreadCounts *thread_counts, const GArray *counts)
{
    g_array_append_vals(thread_counts->left_out, counts->data, counts->len);
}

void ct_thread_counts_add_provisional(CtThreadCounts *thread_counts, const GArray *counts)
{
    if (thread_counts->left_out->len > 0)
        return;
    take_back_provisional(thread_counts);
    g_array_append_vals(thread_counts->provisional, counts->data, counts->len);
    thread_counts->provisional_cluster = thread_counts->last_cluster;
    enter(thread_counts, thread_counts->provisional_cluster, counts, 1);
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
