#include "exact/thread_counts.h"

/* An interval with less work than this is a thread waiting. */
static const double LEAST_WORK_SHARE = 0.05;

enum {
    PAGE_BLOCKS = 32,
    PAGE_LIMIT = 1 << 16, /* 16 MiB; past that they are written without waiting for the next flush */
};

typedef struct {
    int64_t counts[PAGE_BLOCKS];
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
    uint32_t blocks = ct_translated_code_counter_count(thread_counts->code);
    if (sheet->len <= blocks / PAGE_BLOCKS)
        g_ptr_array_set_size(sheet, (int)(blocks / PAGE_BLOCKS + 1));
    for (const CtBlockCount *at = (void *)counts->data, *end = at + counts->len;
         at < end && at->counter < blocks; at++) {
        Page **page = (Page **)&sheet->pdata[at->counter / PAGE_BLOCKS];
        if (!*page) {
            *page = g_new0(Page, 1);
            thread_counts->page_count++;
        }
        (*page)->counts[at->counter % PAGE_BLOCKS] += sign * at->count;
    }
}

static void write_sheets(CtThreadCounts *thread_counts, uint64_t now)
{
    now = MAX(now, thread_counts->written_to + 1);
    CtMeasurement common = {
        .time = now, .span = now - thread_counts->written_to, .thread = thread_counts->thread};
    for (; common.cluster <= CT_WAITING_CLUSTER; common.cluster++) {
        g_autoptr(GPtrArray) sheet = g_steal_pointer(&thread_counts->sheets[common.cluster]);
        for (guint number = 0; sheet && number < sheet->len; number++) {
            const Page *page = sheet->pdata[number];
            for (guint i = 0; page && i < PAGE_BLOCKS; i++)
                if (page->counts[i])
                    ct_count_writer_write_block(thread_counts->count_writer, thread_counts->code, &common,
                                                number * PAGE_BLOCKS + i, 0, UINT_MAX, page->counts[i]);
        }
    }
    thread_counts->page_count = 0;
    thread_counts->written_to = now;
}

static int64_t count_instructions(const CtThreadCounts *thread_counts, const GArray *counts,
                                  CtSignature *work, int64_t *waiting)
{
    int64_t instructions = 0;
    for (const CtBlockCount *at = (void *)counts->data, *end = at + counts->len; at < end; at++) {
        CtBlockTraits traits = ct_translated_code_traits(thread_counts->code, at->counter);
        int64_t weight = at->count * traits.instructions;
        instructions += weight;
        if (traits.waits)
            *waiting += weight;
        else
            ct_signature_add(work, traits.feature, (double)weight);
    }
    return instructions;
}

static void take_back_provisional(CtThreadCounts *thread_counts)
{
    enter(thread_counts, thread_counts->provisional_cluster, thread_counts->provisional, -1);
    g_array_set_size(thread_counts->provisional, 0);
}

void ct_thread_counts_add_interval(CtThreadCounts *thread_counts, const GArray *counts, uint64_t end)
{
    take_back_provisional(thread_counts);
    CtSignature signature = {0};
    int64_t waiting = 0;
    int64_t instructions = count_instructions(thread_counts, counts, &signature, &waiting);
    if (counts->len == 0)
        return;
    ct_count_writer_count_interval(thread_counts->count_writer, instructions);
    ct_signature_normalise(&signature);
    thread_counts->last_cluster =
        (double)(instructions - waiting) < LEAST_WORK_SHARE * (double)instructions
            ? CT_WAITING_CLUSTER
            : ct_clusterer_assign(thread_counts->count_writer->clusterer, &signature, counts->len,
                                  ct_history_last_work(thread_counts->history));
    enter(thread_counts, thread_counts->last_cluster, counts, 1);
    enter(thread_counts, thread_counts->last_cluster, thread_counts->left_out, -1);
    instructions -= count_instructions(thread_counts, thread_counts->left_out, &signature, &waiting);
    g_array_set_size(thread_counts->left_out, 0);
    ct_history_add(thread_counts->history, thread_counts->last_cluster, end, instructions);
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
        ct_count_writer_write_block(thread_counts->count_writer, thread_counts->code, &common, cut->block,
                                    cut->counted ? MIN(cut->offset, UINT16_MAX) : 0,
                                    cut->counted ? UINT_MAX : cut->offset, cut->counted ? -1 : 1);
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
