#include "cli/process/program.h"

#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "base/step.h"
#include "cli/process/job.h"
#include "cli/process/standby.h"
#include "cli/process/status.h"
#include "cli/terminal/busy.h"
#include "collect/os/signals.h"

enum {
    STATUS_FAILED = 1,
    STATUS_MISUSED = 2,
    STATUS_SIGNAL_MASK = 0x7f,
};

static void let_write_fail(int number G_GNUC_UNUSED)
{
}

void ct_program_end_on_closed_pipe(void)
{
    signal(SIGPIPE, SIG_DFL);
}

void ct_program_begin(const char *name, bool runs_program)
{
    g_set_prgname(name);
    ct_steps_listen(ct_busy_set);
    if (runs_program)
        ct_standby_prepare();
    /* A recorder outlives its reader. Unlike SIG_IGN, a handler does not reach the profiled program. */
    if (!runs_program)
        ct_program_end_on_closed_pipe();
    else if (signal(SIGPIPE, let_write_fail) == SIG_IGN)
        signal(SIGPIPE, SIG_IGN);
}

int ct_program_end(int status, bool runs_program, GError **error)
{
    if (!*error && (fflush(stdout) != 0 || ferror(stdout)))
        ct_fail_errno(error, "cannot write to standard output");
    if (*error)
        ct_job_report(*error);
    /* A shell ends its loop, and a launcher names the signal, only for a real death. */
    if (status & CT_STATUS_KILLED)
        ct_signal_die(status & STATUS_SIGNAL_MASK);
    if (!*error || status > 0)
        return status & ~CT_STATUS_OF_PROGRAM;
    if (runs_program)
        return CT_STATUS_RUNNER_FAILED;
    return g_error_matches(*error, CT_ERROR, CT_ERROR_USAGE) ? STATUS_MISUSED : STATUS_FAILED;
}
