/* How `clocktick` and `vtl` both begin and end. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `name` starts every message. `runs_program` is as in CtCommand. */
void ct_program_begin(const char *name, bool runs_program);

/* Quietly, even if the parent ignores SIGPIPE. ct_program_begin does this unless it runs a program. */
void ct_program_end_on_closed_pipe(void);

/* Reports `*error` or a failed write to standard output, and gives the status to exit with. Does not
 * return if the status has CT_STATUS_KILLED. */
int ct_program_end(int status, bool runs_program, GError **error);
