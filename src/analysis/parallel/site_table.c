#include "analysis/parallel/site_table.h"

#include "base/numbering.h"

typedef struct {
    const CtCallSite *site;
    const CtParallelProcess *process;
    double wait;
} Sum;

struct CtSiteSums {
    CtNumbering *sums;
    GHashTable *processes; /* all that were selected, whether or not they waited */
};

/* The compiler may have made several calls of one line. Texts are compared by pointer. */
typedef struct {
    const char *labels[CT_SITE_CALLER + 1];
    CtRow *row;
    guint ranks;
} Line;

typedef struct {
    uint64_t line;
    const CtParallelProcess *process;
    double wait;
} Share;

CtSiteSums *ct_site_sums_new(void)
{
    CtSiteSums sums = {ct_numbering_new(sizeof(Sum), offsetof(Sum, wait)), g_hash_table_new(NULL, NULL)};
    return g_memdup2(&sums, sizeof sums);
}

void ct_site_sums_free(CtSiteSums *sums)
{
    ct_numbering_free(sums->sums);
    g_hash_table_unref(sums->processes);
    g_free(sums);
}

void ct_site_sums_add(CtSiteSums *sums, const CtWaitPoint *point)
{
    g_hash_table_add(sums->processes, (void *)point->process);
    if (point->event != CT_OF_WAIT || !point->site)
        return;
    Sum *sum = ct_numbered(sums->sums, ct_number(sums->sums, &(Sum){point->site, point->process}));
    sum->wait += point->value;
}

static Line line_of(const Sum *sum, CtTable *table)
{
    CtResult *result = sum->process->result;
    const CtLocation *call = ct_result_location(result, sum->site->caller);
    CtSourcePosition position = ct_position_at(result, call->function, call->address, false);
    g_autofree char *file = g_path_get_basename(ct_result_file(result, position.file)->path);
    g_autofree char *place = position.line ? g_strdup_printf("%s:%u", file, position.line) : NULL;
    const char *caller = sum->site->caller ? ct_position_name(result, &position) : NULL;
    return (Line){{ct_table_text(table, sum->site->name).text, ct_table_text(table, place).text,
                   ct_table_text(table, caller).text}};
}

static void add_share(CtTable *table, Line *line, const Share *share)
{
    if (!line->row) {
        line->row = ct_table_add_row(table);
        for (size_t i = 0; i < G_N_ELEMENTS(line->labels); i++)
            line->row->labels[i] = ct_table_text(table, line->labels[i]);
    }
    CtCell *cell = line->row->cells;
    cell->self = cell->value += share->wait;
    cell->min = line->ranks++ == 0 ? share->wait : MIN(cell->min, share->wait);
    if (share->wait > cell->max) {
        cell->max = share->wait;
        cell->max_rank = ct_process_rank(share->process);
    }
}

/* 0 unless they are several, and all have numbers. */
static guint count_ranks(GHashTable *processes)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, processes);
    for (void *process; g_hash_table_iter_next(&all, &process, NULL);)
        if (ct_process_rank(process) < 0)
            return 0;
    return g_hash_table_size(processes) > 1 ? g_hash_table_size(processes) : 0;
}

CtTable *ct_site_table_new(const CtSiteSums *sums, const CtColumn *wait)
{
    CtTable *table = ct_table_new();
    ct_table_add_heading(table, &(CtLabelHeading){"function"});
    ct_table_add_heading(table, &(CtLabelHeading){"site"});
    ct_table_add_heading(table, &(CtLabelHeading){"caller"});
    CtColumn column = *wait;
    column.ranks = count_ranks(sums->processes);
    column.not_in_text = column.share_not_in_text = false;
    ct_table_add_column(table, &column);

    g_autoptr(CtNumbering) lines = ct_numbering_new(sizeof(Line), offsetof(Line, row));
    g_autoptr(CtNumbering) shares = ct_numbering_new(sizeof(Share), offsetof(Share, wait));
    for (uint32_t i = 0; i < ct_numbering_count(sums->sums); i++) {
        const Sum *sum = ct_numbered(sums->sums, i);
        Line line = line_of(sum, table);
        Share *share =
            ct_numbered(shares, ct_number(shares, &(Share){ct_number(lines, &line), sum->process}));
        share->wait += sum->wait;
    }
    for (uint32_t i = 0; i < ct_numbering_count(shares); i++) {
        const Share *share = ct_numbered(shares, i);
        add_share(table, ct_numbered(lines, share->line), share);
    }
    for (uint32_t i = 0; i < ct_numbering_count(lines); i++) {
        const Line *line = ct_numbered(lines, i);
        line->row->cells->min = line->ranks < column.ranks ? 0 : line->row->cells->min;
    }
    ct_table_sort(table, NULL, NULL);
    return table;
}
