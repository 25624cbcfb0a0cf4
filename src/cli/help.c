#include <stdio.h>

#include "cli/commands.h"
#include "render/text.h"

enum {
    HELP_WIDTH = 100,
};

static void print_option(const CtOption *option)
{
    char letter[] = {'-', option->letter, ',', '\0'};
    g_autofree char *spelling = g_strdup_printf("%3s --%s %s", option->letter ? letter : "", option->name,
                                                option->value_name ? option->value_name : "");
    g_autofree char *lead = g_strdup_printf("  %-26s ", spelling);
    ct_render_paragraph(lead, option->help, &(CtStyle){.width = HELP_WIDTH}, stdout);
}

void ct_command_print_help(const CtCommand *command)
{
    printf("Usage: clocktick %s %s\n\n%s.\n", command->name, command->usage, command->summary);
    for (const CtOption *const *group = command->options; *group; group++) {
        putchar('\n');
        for (const CtOption *option = *group; option->name; option++)
            if (option->help)
                print_option(option);
    }
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

static int run_help(const CtArguments *arguments, GError **error)
{
    const char *topic = ct_arguments_operands(arguments)[0];
    if (topic) {
        const CtCommand *command = ct_command_find(topic, error);
        if (command)
            ct_command_print_help(command);
        return 0;
    }
    puts("Usage: clocktick COMMAND [OPTIONS]\n\n"
         "A profiler that tells you what the processor did with your program, and when.\n");
    for (const CtCommand *const *command = ct_commands; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    puts("\nStart with 'clocktick record -- ./program', then 'clocktick report'.");
    return 0;
}

const CtCommand ct_help_command = {
    .name = "help",
    .summary = "List the commands, or describe one",
    .usage = "[COMMAND]",
    .run = run_help,
};
