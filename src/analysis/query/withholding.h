/* Takes out of a table the times that exact counting may have changed too much (own_time.h). */
#pragma once

#include "analysis/results.h"
#include "analysis/table.h"

/* For when the cells are summed, before metrics are derived from them. It adds the note. `needs` are the
 * query's CtNeeds. */
void ct_withhold_times(CtResults *results, unsigned needs, bool total_is_of_code, CtTable *table);
