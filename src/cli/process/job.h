/* What a command that runs a program does differently as one rank of a parallel job. main arranges it all,
 * so such a command need not know. */
#pragma once

#include "cli/command.h"

/* On every rank but 0, what is printed to the stream `stderr` is dropped from now on. Descriptor 2, which
 * the program inherits, is left alone. */
void ct_job_silence(void);

/* Ends the silence, to report `error`: unless it is misuse, of which rank 0 is given time to say the same. */
void ct_job_report(const GError *error);

/* CT_DEFAULT_RESULT, or in a task of an array job a name of that task's own. Never freed. */
const char *ct_job_default_result(void);

/* Replaces %r and the like in -o and --html. A rank always gets an -o, and both gain a %r if they have none.
 */
void ct_job_name_outputs(CtArguments *arguments);

/* Warns if the program is Slurm's launcher, whose tasks are not its children and so go unmeasured. */
void ct_job_check_order(const CtCommand *command, const CtArguments *arguments);

/* As a shell word, a pattern for every rank's result if `path` is this rank's; otherwise NULL. */
const char *ct_job_all_results(const char *path);

/* For rank 0, whose result is `path` and is finished: those of all ranks, once they are. NULL if the job is
 * large, or they cannot be read from here or take long. The caller frees them. */
GStrv ct_job_await_results(const char *path);

/* A note for a view of this rank's own result; NULL outside a job. The caller frees it. */
char *ct_job_describe_share(const char *path);
