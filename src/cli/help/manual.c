#include "cli/help/manual.h"

#include "cli/commands.h"
#include "cli/terminal/terminal.h"
#include "cli/vtl/line.h"
#include "render/prose.h"

enum {
    WIDEST_PROSE = 100,
    WIDEST_SPELLING = 26,
    NARROWEST_HELP = 30,
};

#define VIEW_STATUSES "0 on success, 1 on failure and 2 on misuse."
#define RUNNER_STATUSES                                                                                      \
    "That of the program, or death by the signal that killed it; 0 if -d ended it. 125 on misuse or if "     \
    "no result can be made, 126 if the program cannot be run, and 127 if it is not found."

static void clear_entry(void *entry)
{
    g_free(((CtManualEntry *)entry)->spelling);
}

static CtManual *manual_new(CtManual parts)
{
    parts.entries = g_array_new(false, false, sizeof(CtManualEntry));
    g_array_set_clear_func(parts.entries, clear_entry);
    return g_memdup2(&parts, sizeof parts);
}

void ct_manual_free(CtManual *manual)
{
    g_free(manual->name);
    g_array_unref(manual->entries);
    g_free(manual);
}

static CtManual *manual_of_clocktick(void)
{
    CtManual *manual = manual_new((CtManual){
        g_strdup("clocktick"),
        "A profiler that tells you what the processor did with your program, and when",
        "COMMAND [OPTIONS]\n--version",
        "  clocktick record -g -- ./model\n"
        "  clocktick report\n"
        "  clocktick annotate\n"
        "  clocktick isa --html model.html -- ./model\n",
        "record, stat and isa exit as their program does. The other commands give " VIEW_STATUSES,
    });
    for (const CtCommand *const *command = ct_commands; *command; command++) {
        CtManualEntry entry = {g_strdup((*command)->name), .help = (*command)->summary,
                               .heading = command == ct_commands ? "Commands" : NULL};
        g_array_append_val(manual->entries, entry);
    }
    return manual;
}

CtManual *ct_manual_of(const CtCommand *command)
{
    if (!command)
        return manual_of_clocktick();
    CtManual *manual = manual_new((CtManual){
        g_strconcat("clocktick ", command->name, NULL),
        command->summary,
        command->usage,
        command->examples,
        command->statuses
            ?: command->runs_program ? RUNNER_STATUSES
                                     : VIEW_STATUSES,
        command->topic,
    });
    for (const CtOption *const *group = command->options; *group; group++) {
        const char *heading = "";
        for (const CtOption *option = *group; option->name; option++) {
            if (!ct_command_shows(command, option))
                continue;
            char letter[] = {'-', option->letter, ',', ' ', '\0'};
            CtManualEntry entry = {g_strconcat(option->letter ? letter : "", "--", option->name, NULL),
                                   option->value_name, option->help, g_steal_pointer(&heading)};
            g_array_append_val(manual->entries, entry);
        }
    }
    return manual;
}

CtManual *ct_manual_of_vtl(void)
{
    CtManual *manual = manual_new((CtManual){
        g_strdup("vtl"),
        "Run the command lines of VTune Performance Analyzer 9 with clocktick",
        "activity [NAME] -c sampling|callgraph [OPTIONS] [run]\n"
        "run [NAME]\n"
        "show [NAME]\n"
        "delete NAME [-f]\n"
        "query -c sampling\n"
        "view [a1::r2] [OPTIONS]",
        "  vtl activity -c sampling -app ./model,\"input.nml 10\" run\n"
        "  vtl activity faults -c sampling -o \"-ec en='page-faults':sa=10\" -app ./model run\n"
        "  vtl view -hf -mn model\n"
        "  vtl delete faults -f\n",
        "A run exits as 'clocktick record' does. Otherwise " VIEW_STATUSES,
        "vtl",
    });
    for (const CtVtlOption *option = ct_vtl_options; option < ct_vtl_options + CT_VTL_OPTION_COUNT;
         option++) {
        bool is_first = option == ct_vtl_options || option->verb != option[-1].verb;
        CtManualEntry entry = {g_strjoin(", ", option->name, option->long_name, NULL), option->value_name,
                               option->help, is_first ? ct_vtl_verbs[option->verb] : NULL};
        g_array_append_val(manual->entries, entry);
    }
    return manual;
}

CtStyle ct_manual_style(void)
{
    return (CtStyle){.width = MIN(ct_terminal_width(stdout) ?: WIDEST_PROSE, WIDEST_PROSE),
                     .colour = ct_terminal_has_colour(stdout)};
}

/* An option without a letter lines up with the long names of those that have one. */
static char *spell(const CtManualEntry *entry)
{
    return g_strconcat(g_str_has_prefix(entry->spelling, "--") ? "    " : "", entry->spelling,
                       entry->value_name ? " " : "", entry->value_name, NULL);
}

static void print_entries(const GArray *entries, const CtStyle *style)
{
    int column = 0;
    for (guint i = 0; i < entries->len; i++) {
        g_autofree char *spelling = spell(&g_array_index(entries, CtManualEntry, i));
        column = MAX(column, MIN((int)strlen(spelling), WIDEST_SPELLING));
    }
    if ((int)style->width - column < NARROWEST_HELP)
        column = 6;
    for (guint i = 0; i < entries->len; i++) {
        const CtManualEntry *entry = &g_array_index(entries, CtManualEntry, i);
        if (entry->heading)
            printf(*entry->heading ? "\n%s:\n" : "\n%s", entry->heading);
        g_autofree char *spelling = spell(entry);
        bool stands_alone = (int)strlen(spelling) > column;
        if (stands_alone)
            printf("  %s\n", spelling);
        g_autofree char *lead = g_strdup_printf("  %-*s  ", column, stands_alone ? "" : spelling);
        ct_render_paragraph(lead, entry->help, style, stdout);
    }
}

void ct_manual_print_help(const CtManual *manual)
{
    CtStyle style = ct_manual_style();
    g_auto(GStrv) forms = g_strsplit(*manual->usage ? manual->usage : " ", "\n", -1);
    for (char **form = forms; *form; form++) {
        g_autofree char *line = g_strchomp(g_strconcat(manual->name, " ", *form, NULL));
        ct_render_paragraph(form == forms ? "Usage: " : "       ", line, &style, stdout);
    }
    g_autofree char *summary = g_strconcat(manual->summary, ".", NULL);
    putchar('\n');
    ct_render_paragraph("", summary, &style, stdout);
    print_entries(manual->entries, &style);
    printf("\nExamples:\n%s", manual->examples);
    if (manual->topic)
        printf("\nMore: clocktick help %s\n", manual->topic);
}
