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

struct CtLedger {
    CtBooks *books;
    CtCode *code;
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

CtLedger *ct_ledger_new(CtBooks *books, CtCode *code, CtId thread, uint64_t start)
{
    CtLedger *ledger = g_new(CtLedger, 1);
    *ledger = (CtLedger){
        .books = books,
        .code = code,
        .thread = thread,
        .history = ct_history_new(books, thread, start),
        .written_to = start,
        .left_out = g_array_new(false, false, sizeof(CtBlockCount)),
        .provisional = g_array_new(false, false, sizeof(CtBlockCount)),
    };
    return ledger;
}

void ct_ledger_free(CtLedger *ledger)
{
    for (CtId cluster = 0; cluster <= CT_WAITING_CLUSTER; cluster++)
        g_clear_pointer(&ledger->sheets[cluster], g_ptr_array_unref);
    ct_history_free(ledger->history);
    g_array_unref(ledger->left_out);
    g_array_unref(ledger->provisional);
    g_free(ledger);
}

static void enter(CtLedger *ledger, CtId cluster, const GArray *counts, int sign)
{
    if (counts->len == 0)
        return;
    if (!ledger->sheets[cluster])
        ledger->sheets[cluster] = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *sheet = ledger->sheets[cluster];
    uint32_t blocks = ct_code_counter_count(ledger->code);
    if (sheet->len <= blocks / PAGE_BLOCKS)
        g_ptr_array_set_size(sheet, (int)(blocks / PAGE_BLOCKS + 1));
    for (const CtBlockCount *at = (void *)counts->data, *end = at + counts->len;
         at < end && at->counter < blocks; at++) {
        Page **page = (Page **)&sheet->pdata[at->counter / PAGE_BLOCKS];
        if (!*page) {
            *page = g_new0(Page, 1);
            ledger->page_count++;
        }
        (*page)->counts[at->counter % PAGE_BLOCKS] += sign * at->count;
    }
}

static void write_sheets(CtLedger *ledger, uint64_t now)
{
    now = MAX(now, ledger->written_to + 1);
    CtMeasurement common = {.time = now, .span = now - ledger->written_to, .thread = ledger->thread};
    for (; common.cluster <= CT_WAITING_CLUSTER; common.cluster++) {
        g_autoptr(GPtrArray) sheet = g_steal_pointer(&ledger->sheets[common.cluster]);
        for (guint number = 0; sheet && number < sheet->len; number++) {
            const Page *page = sheet->pdata[number];
            for (guint i = 0; page && i < PAGE_BLOCKS; i++)
                if (page->counts[i])
                    ct_books_write_block(ledger->books, ledger->code, &common, number * PAGE_BLOCKS + i, 0,
                                         UINT_MAX, page->counts[i]);
        }
    }
    ledger->page_count = 0;
    ledger->written_to = now;
}

static int64_t count_instructions(const CtLedger *ledger, const GArray *counts, CtSignature *work,
                                  int64_t *waiting)
{
    int64_t instructions = 0;
    for (const CtBlockCount *at = (void *)counts->data, *end = at + counts->len; at < end; at++) {
        CtBlockTraits traits = ct_code_traits(ledger->code, at->counter);
        int64_t weight = at->count * traits.instructions;
        instructions += weight;
        if (traits.waits)
            *waiting += weight;
        else
            ct_signature_add(work, traits.feature, (double)weight);
    }
    return instructions;
}

static void take_back_provisional(CtLedger *ledger)
{
    enter(ledger, ledger->provisional_cluster, ledger->provisional, -1);
    g_array_set_size(ledger->provisional, 0);
}

void ct_ledger_add_interval(CtLedger *ledger, const GArray *counts, uint64_t end)
{
    take_back_provisional(ledger);
    CtSignature signature = {0};
    int64_t waiting = 0;
    int64_t instructions = count_instructions(ledger, counts, &signature, &waiting);
    if (counts->len == 0)
        return;
    ct_books_count_interval(ledger->books, instructions);
    ct_signature_normalise(&signature);
    ledger->last_cluster = (double)(instructions - waiting) < LEAST_WORK_SHARE * (double)instructions
                               ? CT_WAITING_CLUSTER
                               : ct_clusterer_assign(ledger->books->clusterer, &signature, counts->len,
                                                     ct_history_last_work(ledger->history));
    enter(ledger, ledger->last_cluster, counts, 1);
    enter(ledger, ledger->last_cluster, ledger->left_out, -1);
    instructions -= count_instructions(ledger, ledger->left_out, &signature, &waiting);
    g_array_set_size(ledger->left_out, 0);
    ct_history_add(ledger->history, ledger->last_cluster, end, instructions);
    if (ledger->page_count > PAGE_LIMIT)
        write_sheets(ledger, end);
}

void ct_ledger_leave_out(CtLedger *ledger, const GArray *counts)
{
    g_array_append_vals(ledger->left_out, counts->data, counts->len);
}

void ct_ledger_add_provisional(CtLedger *ledger, const GArray *counts)
{
    if (ledger->left_out->len > 0)
        return;
    take_back_provisional(ledger);
    g_array_append_vals(ledger->provisional, counts->data, counts->len);
    ledger->provisional_cluster = ledger->last_cluster;
    enter(ledger, ledger->provisional_cluster, counts, 1);
}

/* They come by another way than the intervals, so they go to the latest cluster. */
static void write_corrections(CtLedger *ledger, uint32_t slot)
{
    g_autoptr(GArray) corrections = ct_code_take_corrections(ledger->code, slot);
    CtMeasurement common = {
        .time = ledger->written_to, .span = 1, .thread = ledger->thread, .cluster = ledger->last_cluster};
    for (guint i = 0; corrections && i < corrections->len; i++) {
        const CtCorrectionRecord *cut = &g_array_index(corrections, CtCorrectionRecord, i);
        ct_books_write_block(ledger->books, ledger->code, &common, cut->block,
                             cut->counted ? MIN(cut->offset, UINT16_MAX) : 0,
                             cut->counted ? UINT_MAX : cut->offset, cut->counted ? -1 : 1);
    }
}

void ct_ledger_flush(CtLedger *ledger, uint32_t slot, uint64_t now)
{
    write_sheets(ledger, now);
    if (ledger->last_cluster)
        write_corrections(ledger, slot);
    ct_history_flush(ledger->history);
}

CtId ct_ledger_cluster_at(CtLedger *ledger, uint64_t time)
{
    return ct_history_cluster_at(ledger->history, time);
}
