/* How a run, or all the runs of a session, ended. */
#pragma once

#include "collect/session/supervisor.h"

typedef struct {
    CtEnding ending;
    int exit_status;  /* the launched command's, 126 or 127 if it could not be run; otherwise -1 */
    int fatal_signal; /* what killed it, or 0 */
    bool ran;         /* the command, if there is one, was executed */
    bool saved;       /* the result is at its path. If not, whatever was there is untouched */
    bool displaced;   /* something else has taken that path since; a note has said where the result is */
    bool is_cut_off;  /* the recorder failed during the run, and the result says that it is incomplete */
    bool has_regions; /* the command has marked some, in a native run */
    double seconds;   /* spent measuring */
    uint64_t samples;
} CtOutcome;

/* The later run's outcome, with the samples and seconds of both and the first bad exit status. */
CtOutcome ct_outcome_join(const CtOutcome *earlier, const CtOutcome *later);
