/* The time in each call to MPI or OpenMP, by the line that makes it, with its spread over the ranks. */
#pragma once

#include "analysis/parallel/wait_point.h"
#include "analysis/table.h"

/* The indices of its headings. Its one column is `wait`. */
enum {
    CT_SITE_FUNCTION,
    CT_SITE_LINE,
    CT_SITE_CALLER,
};

typedef struct CtSiteSums CtSiteSums;

CtSiteSums *ct_site_sums_new(void);
void ct_site_sums_free(CtSiteSums *sums);
void ct_site_sums_add(CtSiteSums *sums, const CtWaitPoint *point);

/* Longest first. `wait` is the query's column. */
CtTable *ct_site_table_new(const CtSiteSums *sums, const CtColumn *wait);
