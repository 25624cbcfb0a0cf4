/* Replicates are independent samples, so their spread gives the variance of their sum. */
#include "analysis/query/margins.h"

#include <math.h>

#include "base/numbering.h"
#include "result/simulated.h"

static const double WIDEST_FIRM_MARGIN = 0.25;

typedef struct {
    const CtRow *row; /* NULL for the total */
    uint64_t column;
    double replicates[CT_REPLICATES + 1];
    double divided; /* the variance of the parts that it was given */
    bool is_divided;
} Spread;

struct CtMargins {
    CtNumbering *spreads;
};

CtMargins *ct_margins_new(void)
{
    CtMargins *margins = g_new(CtMargins, 1);
    margins->spreads = ct_numbering_new(sizeof(Spread), offsetof(Spread, replicates));
    return margins;
}

void ct_margins_free(CtMargins *margins)
{
    ct_numbering_free(margins->spreads);
    g_free(margins);
}

static Spread *spread_of(CtMargins *margins, const CtRow *row, guint column)
{
    return ct_numbered(margins->spreads, ct_number(margins->spreads, &(Spread){row, column}));
}

void ct_margins_add(CtMargins *margins, const CtRow *row, guint column, uint32_t flags, double value)
{
    for (; row; row = row->parent)
        spread_of(margins, row, column)->replicates[ct_replicate_of(flags)] += value;
    spread_of(margins, NULL, column)->replicates[ct_replicate_of(flags)] += value;
}

static double sampled_sum(const Spread *spread)
{
    double sum = 0;
    for (int i = 1; i <= CT_REPLICATES; i++)
        sum += spread->replicates[i];
    return sum;
}

static double variance_of(const Spread *spread)
{
    double mean = sampled_sum(spread) / CT_REPLICATES, squares = 0;
    for (int i = 1; i <= CT_REPLICATES; i++)
        squares += (spread->replicates[i] - mean) * (spread->replicates[i] - mean);
    return squares * CT_REPLICATES / (CT_REPLICATES - 1);
}

static void add_part(Spread *spread, double variance)
{
    spread->divided += variance;
    spread->is_divided = true;
}

/* A part has its share of the samples, and so of the variance. */
void ct_margins_divide(CtMargins *margins, const CtRow *whole, const CtRow *part, guint column, double value)
{
    const Spread *source = spread_of(margins, whole, column);
    double sum = source->replicates[0] + sampled_sum(source);
    double variance = sum > 0 ? variance_of(source) * value / sum : 0;
    for (; part; part = part->parent)
        add_part(spread_of(margins, part, column), variance);
    add_part(spread_of(margins, NULL, column), variance);
}

static double margin_of(const CtMargins *margins, const CtRow *row, guint column)
{
    uint32_t number;
    if (!ct_numbering_find(margins->spreads, &(Spread){row, column}, &number))
        return 0;
    const Spread *spread = ct_numbered(margins->spreads, number);
    return CT_MARGIN_ERRORS * sqrt(spread->is_divided ? spread->divided : variance_of(spread));
}

void ct_margins_finish(const CtMargins *margins, guint column, CtTable *table)
{
    ct_table_column(table, column)->margin = margin_of(margins, NULL, column);
    for (guint r = 0; r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        CtCell *cell = &row->cells[column];
        cell->margin = margin_of(margins, row, column);
        cell->few_samples = cell->margin > WIDEST_FIRM_MARGIN * cell->value;
    }
}
