/* A region runs little of a large program, so a sheet is sparse on two levels: it has books of pages. */
#include "exact/sheets.h"

#include "base/numbering.h"
#include "base/order.h"

enum {
    PAGE_COUNTERS = 32,
    BOOK_PAGES = 32,
    BOOK_COUNTERS = BOOK_PAGES * PAGE_COUNTERS,
    SIZE_LIMIT = 16 << 20,
    LOOKAHEAD = 24,
};

typedef struct {
    int64_t counts[PAGE_COUNTERS];
} Page;

typedef struct {
    Page *pages[BOOK_PAGES];
} Book;

typedef struct {
    CtId cluster;
    CtId region;
    int64_t entries;
    GPtrArray *books; /* by number, with NULL gaps */
} Sheet;

struct CtSheets {
    CtCountWriter *count_writer;
    CtTranslatedCode *code;
    CtNumbering *all; /* or NULL */
    size_t size;
};

static void free_book(void *data)
{
    Book *book = data;
    for (guint i = 0; book && i < BOOK_PAGES; i++)
        g_free(book->pages[i]);
    g_free(book);
}

CtSheets *ct_sheets_new(CtCountWriter *count_writer, CtTranslatedCode *code)
{
    return g_memdup2(&(CtSheets){count_writer, code}, sizeof(CtSheets));
}

static void empty(CtSheets *sheets)
{
    const GArray *all = sheets->all ? ct_numbering_records(sheets->all) : NULL;
    for (guint i = 0; all && i < all->len; i++)
        g_ptr_array_unref(g_array_index(all, Sheet, i).books);
    g_clear_pointer(&sheets->all, ct_numbering_free);
    sheets->size = 0;
}

void ct_sheets_free(CtSheets *sheets)
{
    empty(sheets);
    g_free(sheets);
}

static void *allocate(CtSheets *sheets, size_t size)
{
    sheets->size += size;
    return g_malloc0(size);
}

/* Always inlined, or the compiler finds that it does nothing. */
__attribute__((always_inline)) static inline void prefetch(const Sheet *sheet, uint32_t counter)
{
    const Book *book = sheet->books->pdata[counter / BOOK_COUNTERS];
    const Page *page = book ? book->pages[counter / PAGE_COUNTERS % BOOK_PAGES] : NULL;
    if (page)
        __builtin_prefetch(&page->counts[counter % PAGE_COUNTERS], 1);
}

static void enter(CtSheets *sheets, Sheet *sheet, const GArray *counts, int sign)
{
    uint32_t known = ct_translated_code_counter_count(sheets->code);
    guint book_count = known / BOOK_COUNTERS + 1;
    if (sheet->books->len < book_count) {
        sheets->size += (book_count - sheet->books->len) * sizeof(Book *);
        g_ptr_array_set_size(sheet->books, (int)book_count);
    }
    const CtBlockCount *all = (const CtBlockCount *)counts->data;
    for (guint i = 0; i < counts->len; i++) {
        if (i + LOOKAHEAD < counts->len && all[i + LOOKAHEAD].counter < known)
            prefetch(sheet, all[i + LOOKAHEAD].counter);
        uint32_t counter = all[i].counter;
        if (counter >= known)
            continue;
        Book **book = (Book **)&sheet->books->pdata[counter / BOOK_COUNTERS];
        if (!*book)
            *book = allocate(sheets, sizeof(Book));
        Page **page = &(*book)->pages[counter / PAGE_COUNTERS % BOOK_PAGES];
        if (!*page)
            *page = allocate(sheets, sizeof(Page));
        (*page)->counts[counter % PAGE_COUNTERS] += sign * all[i].count;
    }
}

void ct_sheets_add(CtSheets *sheets, CtId cluster, CtId region, const GArray *counts, int64_t entries,
                   int sign)
{
    if (counts->len == 0 && entries == 0)
        return;
    if (!sheets->all)
        sheets->all = ct_numbering_new(sizeof(Sheet), offsetof(Sheet, entries));
    Sheet *sheet = ct_numbered(sheets->all, ct_number(sheets->all, &(Sheet){cluster, region}));
    if (!sheet->books)
        sheet->books = g_ptr_array_new_with_free_func(free_book);
    sheet->entries += sign * entries;
    enter(sheets, sheet, counts, sign);
}

bool ct_sheets_are_large(const CtSheets *sheets)
{
    return sheets->size > SIZE_LIMIT;
}

/* The CtBlockCounts that are not 0. */
static GArray *list_sums(const Sheet *sheet)
{
    GArray *sums = g_array_new(false, false, sizeof(CtBlockCount));
    for (guint number = 0; number < sheet->books->len * BOOK_PAGES; number++) {
        const Book *book = sheet->books->pdata[number / BOOK_PAGES];
        const Page *page = book ? book->pages[number % BOOK_PAGES] : NULL;
        number += book ? 0 : BOOK_PAGES - 1;
        for (guint i = 0; page && i < PAGE_COUNTERS; i++)
            if (page->counts[i])
                g_array_append_vals(sums, &(CtBlockCount){number * PAGE_COUNTERS + i, page->counts[i]}, 1);
    }
    return sums;
}

/* Replaces the sums of the second tier's counters with the counts of blocks. */
static void derive(CtSheets *sheets, Sheet *sheet)
{
    const CtCounterTraits *traits = ct_translated_code_traits(sheets->code);
    g_autoptr(GArray) edges = list_sums(sheet);
    CtBlockCount *sums = (CtBlockCount *)edges->data;
    guint kept = 0;
    for (guint i = 0; i < edges->len; i++)
        if (ct_counter_traits_is_edge(traits, sums[i].counter))
            sums[kept++] = sums[i];
    g_array_set_size(edges, kept);
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(CtBlockCount));
    ct_counter_traits_derive(traits, edges, blocks);
    enter(sheets, sheet, edges, -1);
    enter(sheets, sheet, blocks, 1);
}

static int compare_sheets(const void *left, const void *right)
{
    const Sheet *a = left, *b = right;
    return CT_COMPARE(a->cluster, b->cluster) ?: CT_COMPARE(a->region, b->region);
}

void ct_sheets_write(CtSheets *sheets, CtMeasurement common)
{
    if (!sheets->all)
        return;
    g_autoptr(GArray) all = g_array_copy(ct_numbering_records(sheets->all));
    g_array_sort(all, compare_sheets);
    for (guint number = 0; number < all->len; number++) {
        Sheet *sheet = &g_array_index(all, Sheet, number);
        common.cluster = sheet->cluster;
        common.region = sheet->region;
        derive(sheets, sheet);
        g_autoptr(GArray) sums = list_sums(sheet);
        for (guint i = 0; i < sums->len; i++) {
            const CtBlockCount *sum = &g_array_index(sums, CtBlockCount, i);
            ct_count_writer_write_block(sheets->count_writer, sheets->code, &common, sum->counter, 0,
                                        UINT_MAX, sum->count);
        }
        ct_count_writer_write_entries(sheets->count_writer, &common, sheet->entries);
    }
    empty(sheets);
}
