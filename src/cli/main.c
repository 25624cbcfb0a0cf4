/* Picks the command, runs it and turns its outcome into an exit status. docs/architecture.md maps the rest.
 */
#include <stdio.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/export.h"
#include "cli/job.h"

enum {
    STATUS_FAILED = 1,
    STATUS_MISUSED = 2,
    STATUS_RUNNER_FAILED = 125,
};

static int run_command(const CtCommand *command, int argc, char **argv, GError **error)
{
    if (command->runs_program)
        ct_job_silence();
    g_autoptr(CtArguments) arguments = ct_arguments_parse(command, argc, argv, error);
    if (!arguments)
        return 0;
    if (command->runs_program)
        ct_job_name_outputs(arguments);
    int status = 0;
    if (ct_arguments_has(arguments, "help"))
        ct_command_print_help(command);
    else
        status = ct_run_with_page(command, arguments, error);
    if (!*error && (fflush(stdout) != 0 || ferror(stdout)))
        ct_fail_errno(error, "cannot write to standard output");
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "--version")) {
        puts("clocktick " CT_VERSION);
        return 0;
    }
    char *help_only[] = {"help", NULL};
    bool wants_help = argc < 2 || g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h");
    char **words = wants_help ? help_only : argv + 1;

    g_autoptr(GError) error = NULL;
    const CtCommand *command = ct_command_find(words[0], &error);
    int status = command ? run_command(command, g_strv_length(words), words, &error) : 0;
    if (!error)
        return status;
    ct_job_report(error);
    if (status > 0)
        return status;
    if (command && command->runs_program)
        return STATUS_RUNNER_FAILED;
    return g_error_matches(error, CT_ERROR, CT_ERROR_USAGE) ? STATUS_MISUSED : STATUS_FAILED;
}
