/* Keeps the results of a batch job's steps, which all write to the same names and which nobody sees between.
 * The latest step has those names, and each other one has NAME.JOB.STEP. */
#pragma once

#include <glib.h>

/* Says that this process records a rank of `step`, "JOB.STEP", which its runs have as their job. `paths`
 * are the files that it answers for: its own result, and those that a larger step would leave. Both stay the
 * caller's, and must last. Without this call, the rest do nothing. */
void ct_job_step_set(const char *step, const GPtrArray *paths);

/* Renames the results of the job's earlier steps. False if a later step has `destination`. */
gboolean ct_job_step_make_way(const char *destination);

/* This step's own name for `destination`, or NULL. The caller frees it. */
char *ct_job_step_own_name(const char *destination);
