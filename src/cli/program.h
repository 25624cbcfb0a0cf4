/* How `clocktick` and `vtl` both begin and end. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `name` starts every message. `runs_program` is as in CtCommand. */
void ct_program_begin(const char *name, bool runs_program);

/* Reports `*error` or a failed write to standard output, and gives the status to exit with. */
int ct_program_end(int status, bool runs_program, GError **error);
