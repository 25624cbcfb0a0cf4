/* Writes the counts that one process's `perf stat` printed. Appended runs become a run each, with its own
 * length, and an event that comes again gets a new name ("cycles#2"), so that nothing sums them. */
#pragma once

#include "import/stat_line.h"
#include "result/writer.h"

enum {
    CT_STAT_EVENT_LIMIT = 1 << 14,
};

typedef struct CtStatRuns CtStatRuns;

/* `file` names the input in notes, `host` may be NULL and `rank` -1. `events` counts the events of the whole
 * file. All must outlive it. */
CtStatRuns *ct_stat_runs_new(CtWriter *writer, const char *file, const char *host, int rank, guint *events);
void ct_stat_runs_free(CtStatRuns *runs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtStatRuns, ct_stat_runs_free)

/* Takes perf's heading. It starts a run, unless it is the one that --summary prints after intervals. */
void ct_stat_runs_take_heading(CtStatRuns *runs, const char *command);

/* NULL, or the limit that the count is past. Starts a run where the counts show that the last has ended. */
const char *ct_stat_runs_take_count(CtStatRuns *runs, const CtStatLine *line);

void ct_stat_runs_take_elapsed(CtStatRuns *runs, double seconds);

/* Marks the current run, if there is one, as partial. */
void ct_stat_runs_mark_cut_off(CtStatRuns *runs);

/* Writes what is left of the current run, if there is one. Call it at the end too. */
void ct_stat_runs_end(CtStatRuns *runs);
