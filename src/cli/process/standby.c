#include "cli/process/standby.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/process/status.h"
#include "collect/os/limits.h"
#include "collect/os/signals.h"
#include "collect/session/session.h"

#define STANDBY_OPTION "--stand-by-for"
#define OUT_OF_MEMORY "out of memory (see 'ulimit -v' and 'ulimit -d')"

/* Nothing here may allocate. */
G_GNUC_NORETURN static void give_up(pid_t program, const char *cause)
{
    char id[sizeof "2147483647"];
    snprintf(id, sizeof id, "%d", program);
    if (program)
        execl("/proc/self/exe", program_invocation_name, STANDBY_OPTION, id, cause, NULL);
    fprintf(stderr, "%s: %s.\n", g_get_prgname(), cause);
    _exit(CT_STATUS_RUNNER_FAILED);
}

static void handle_glib_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if ((level & G_LOG_LEVEL_ERROR) && strstr(message, "failed to allocate"))
        give_up(ct_session_abandon(), OUT_OF_MEMORY);
    g_log_default_handler(domain, level, message, data);
}

/* libdw calls exit when an allocation fails. */
static void handle_exit(void)
{
    pid_t program = ct_session_abandon();
    if (program)
        give_up(program, OUT_OF_MEMORY);
}

static void handle_crash(void)
{
    pid_t program = ct_session_abandon();
    if (program)
        give_up(program, ct_limits_bound_memory() ? "the recorder has crashed, perhaps " OUT_OF_MEMORY
                                                  : "the recorder has crashed");
}

void ct_standby_prepare(void)
{
    g_log_set_default_handler(handle_glib_message, NULL);
    atexit(handle_exit);
    ct_signals_on_crash(handle_crash);
}

void ct_standby_if_asked(char **argv)
{
    if (g_strv_length(argv) != 4 || !g_str_equal(argv[1], STANDBY_OPTION))
        return;
    fprintf(stderr, "%s: %s. Recording has stopped, and the program runs on.\n",
            program_invocation_short_name, argv[3]);
    CtSupervisorState end = ct_supervisor_stand_by((pid_t)g_ascii_strtoll(argv[2], NULL, 10));
    if (end.fatal_signal)
        ct_signal_die(end.fatal_signal);
    exit(end.exit_status >= 0 ? end.exit_status : CT_STATUS_RUNNER_FAILED);
}
