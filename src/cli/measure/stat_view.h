/* Shows the result that `stat` is making, on standard error. */
#pragma once

#include "analysis/query.h"
#include "cli/command.h"
#include "collect/target/target.h"
#include "events/schedule/selection.h"
#include "render/style.h"

typedef struct {
    CtQuery query;
    CtStyle style;
    bool by_region;
    bool per_cpu; /* the query tells CPUs or sockets apart */
    bool shows_intervals;
    const char *path;
    bool is_temporary;
    guint intervals_shown;
} CtStatView;

/* Sets the first four members. */
bool ct_stat_view_read(const CtArguments *arguments, const CtTarget *target, CtStatView *view,
                       GError **error);

/* Refuses a query that these events could not answer, before a long run is spent on it. */
bool ct_stat_view_check(const CtStatView *view, const CtSelection *selection, GError **error);

/* Shows the intervals that are new, unless the format is JSON. `times` is as ct_counter_times gives it. */
void ct_stat_view_update(CtStatView *view, const GArray *times);

/* Shows all the rest. */
bool ct_stat_view_finish(CtStatView *view, const GArray *times, GError **error);
