/* Picks the command, runs it and turns its outcome into an exit status. docs/internals/ maps the rest.
 */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/commands/export.h"
#include "cli/help/manual.h"
#include "cli/process/job.h"
#include "cli/process/program.h"
#include "cli/process/standby.h"

static int run_command(const CtCommand *command, int argc, char **argv, GError **error)
{
    if (command->runs_program)
        ct_job_silence();
    g_autoptr(CtArguments) arguments = ct_arguments_parse(command, argc, argv, error);
    if (!arguments)
        return 0;
    if (command->runs_program) {
        ct_job_name_outputs(arguments);
        ct_job_check_order(command, arguments);
    }
    if (!ct_arguments_has(arguments, "help"))
        return ct_run_with_page(command, arguments, error);
    ct_program_end_on_closed_pipe();
    g_autoptr(CtManual) manual = ct_manual_of(command);
    ct_manual_print_help(manual);
    return 0;
}

int main(int argc, char **argv)
{
    ct_standby_if_asked(argv);
    char *help_only[] = {"help", NULL};
    bool wants_help = argc < 2 || g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h");
    char **words = wants_help ? help_only : argv + 1;
    bool wants_version = g_strv_contains((const char *[]){"--version", "-V", "version", NULL}, words[0]);

    g_autoptr(GError) error = NULL;
    const CtCommand *command = wants_version ? NULL : ct_command_find(words[0], &error);
    if (command && command->with_program && g_strv_contains((const char *const *)words, "--"))
        command = command->with_program;
    bool runs_program = command && command->runs_program;
    ct_program_begin("clocktick", runs_program);
    if (wants_version)
        puts("clocktick " CT_VERSION);
    int status = command ? run_command(command, g_strv_length(words), words, &error) : 0;
    return ct_program_end(status, runs_program, &error);
}
