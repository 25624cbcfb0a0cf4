/* Each cell's least and greatest value over the ranks of a job, found while a flat table is gathered. It
 * looks at how much each cell has grown after each rank, so memory does not depend on their number. */
#pragma once

#include "analysis/query/keys.h"

typedef struct CtRanks CtRanks;

/* NULL if the table's rows tell ranks apart themselves, or it is a tree or a timeline. */
CtRanks *ct_ranks_new(CtTable *table, const CtKeyList *keys);
void ct_ranks_free(CtRanks *ranks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtRanks, ct_ranks_free)

/* Says that the run in hand measured this column. A rank that did not is left out, not taken for 0. */
void ct_ranks_count_column(CtRanks *ranks, guint column);

/* Once all of a run is in the cells' `self`. */
void ct_ranks_end_run(CtRanks *ranks, const CtRun *run);

/* Sets each column's `ranks`. */
void ct_ranks_finish(const CtRanks *ranks);
