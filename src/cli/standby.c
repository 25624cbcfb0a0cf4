#include "cli/standby.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/program.h"
#include "collect/session.h"

#define STANDBY_OPTION "--stand-by-for"

/* Nothing here may allocate. */
G_GNUC_NORETURN static void give_up(pid_t program)
{
    char text[256];
    int length = snprintf(text, sizeof text, "%s: out of memory (see 'ulimit -v').%s\n", g_get_prgname(),
                          program ? " Recording has stopped, and the program runs on." : "");
    (void)!write(STDERR_FILENO, text, length);
    snprintf(text, sizeof text, "%d", program);
    if (program)
        execl("/proc/self/exe", program_invocation_name, STANDBY_OPTION, text, NULL);
    _exit(CT_STATUS_RUNNER_FAILED);
}

static void handle_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (strstr(message, "failed to allocate"))
        give_up(ct_session_abandon());
    g_log_default_handler(domain, level, message, data);
}

/* libdw calls exit when an allocation fails. */
static void handle_exit(void)
{
    pid_t program = ct_session_abandon();
    if (program)
        give_up(program);
}

void ct_standby_prepare(void)
{
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_glib_error, NULL);
    atexit(handle_exit);
}

void ct_standby_if_asked(char **argv)
{
    if (g_strv_length(argv) != 3 || !g_str_equal(argv[1], STANDBY_OPTION))
        return;
    ct_watch_stand_by((pid_t)g_ascii_strtoll(argv[2], NULL, 10));
    exit(CT_STATUS_RUNNER_FAILED);
}
