#include "analysis/roofline/ceiling_table.h"

const char *ct_ceiling_unit(CtCeiling ceiling)
{
    return ct_ceiling_is_bandwidth(ceiling) ? "GB/s" : "GFLOP/s";
}

static void add_row(CtTable *table, const CtCeilings *ceilings, CtCeiling ceiling, unsigned threads)
{
    double rate = (threads > 1 ? ceilings->all : ceilings->one)[ceiling];
    if (rate == 0)
        return;
    CtRow *row = ct_table_add_row(table);
    row->labels[0] = ct_table_text(table, ct_ceiling_name(ceiling));
    row->labels[1] = ct_label_integer(threads);
    row->labels[2] = (CtLabel){CT_LABEL_REAL, .real = rate / 1e9};
    row->labels[3] = ct_table_text(table, ct_ceiling_unit(ceiling));
    row->labels[4] = (CtLabel){CT_LABEL_FLAG, .integer = ceilings->was_busy};
}

CtTable *ct_ceiling_table(const CtCeilings *ceilings)
{
    static const char *const headings[] = {"ceiling", "threads", "value", "unit", "busy"};
    CtTable *table = ct_table_new();
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        ct_table_add_heading(table, &(CtLabelHeading){headings[i]});
    for (CtCeiling ceiling = 0; ceiling < CT_CEILING_COUNT; ceiling++) {
        add_row(table, ceilings, ceiling, 1);
        if (ceilings->threads > 1)
            add_row(table, ceilings, ceiling, ceilings->threads);
    }
    return table;
}
