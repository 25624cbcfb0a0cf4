/* Results in the formats of other viewers, and as a page. docs/export.md describes each. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "analysis/query.h"
#include "isa/disassemble.h"

typedef struct {
    CtQuery query;
    CtResults *results;
    bool sources; /* whether the page may hold source text */
    CtSyntax syntax;
    GPtrArray *notes; /* gains what the user should know that the file cannot say */
} CtExport;

/* After a failure `out` holds nothing of use. */
typedef bool CtExporter(const CtExport *export, FILE *out, GError **error);

CtExporter ct_export_page;
CtExporter ct_export_folded;
CtExporter ct_export_pprof;
CtExporter ct_export_perfetto;
CtExporter ct_export_callgrind;

/* For formats that take only whole numbers. What rounding leaves over is carried to the next value in
 * `carry`, so the total stays right. */
static inline int64_t ct_round_carrying(double value, double *carry)
{
    int64_t whole = llround(value + *carry);
    *carry += value - (double)whole;
    return whole;
}
