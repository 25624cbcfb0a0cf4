/* Which results a view or a merge reads: never what is left of an earlier job together with a later one. */
#pragma once

#include "analysis/results.h"

/* The paths in `named`, less any ranks that are left over from another job. With none named, the newest run
 * here: clocktick.ctk, or the clocktick.N.ctk of one job, or the same of an array's task. `notes` gains what
 * was passed over. The caller frees the paths, of which there is at least one. */
char **ct_inputs_choose(const char *const *named, GPtrArray *notes);

/* The results that ct_inputs_choose gives, with its notes, and with the budget started. `symfs` is borrowed.
 */
CtResults *ct_inputs_open(const char *const *named, const char *symfs);

/* The clocktick.N.ctk of the newest job here, which may be none. Otherwise as above. */
char **ct_inputs_newest_job(GPtrArray *notes);

/* The newest run here, or NULL if that is a parallel job. The caller frees it. */
char *ct_inputs_newest_serial(void);
