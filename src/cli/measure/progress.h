/* Tells the user how a recording is going, on standard error, and how it ended. */
#pragma once

#include "collect/session/session.h"

typedef struct {
    bool is_shown;
} CtProgressLine;

/* Prints notes and, on a terminal only, keeps a line of progress up to date. Start `line` zeroed. */
CtObserver ct_progress_observer(CtProgressLine *line);

/* The same for a run that takes no samples, and whose notes are shown later. */
CtObserver ct_counting_observer(CtProgressLine *line);

/* The recorder's exit status; 0 after a failure of its own, which leaves the choice to main. */
int ct_outcome_status(const CtOutcome *outcome, bool succeeded);

/* The command that shows the result at `path` with `view`. The caller frees it. */
char *ct_view_command(const char *view, const char *path);
