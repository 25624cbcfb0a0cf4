/* Tells the program's own time from the translator's, in samples that were taken under exact counting.
 *
 * Samples of the code that the translator adds are left out. That code also hides or lengthens the program's
 * stalls, so the rest has a doubt: the share by which it may differ from a native run's. Doubts are averaged
 * by time, and a time with too much is withheld. docs/internals/own-time.md has the calibration. */
#pragma once

#include "analysis/tally/phase_map.h"

/* For each function's id, the doubt of the samples that landed in it. NULL unless the event was sampled under
 * exact counting. The caller frees it. */
double *ct_own_time_doubts(CtResult *result, CtId event);

/* `doubtful` is the sum of each part of `time` times its doubt. A time that is all translating does not
 * pass for the program's, so it is shown. One that `is_of_code` is that of chosen code, not of all that ran.
 */
bool ct_own_time_is_withheld(double time, double doubtful, bool is_of_code);

/* Turns a run's elapsed seconds in each phase, from 1, into the program's own or NAN. Without a `map` there
 * is one number, for the run. Only exact results change. */
void ct_own_time_correct(CtResult *result, CtId run, const CtPhaseMap *map, double *seconds);

/* Says why times are missing, and how to get them. */
void ct_own_time_add_note(const CtResult *result, GPtrArray *notes);
