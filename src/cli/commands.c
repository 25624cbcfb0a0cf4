#include "cli/commands.h"

#include "base/error.h"
#include "base/suggest.h"

// clang-format off
const CtCommand *const ct_commands[] = {
    &ct_record_command,
    &ct_stat_command,
    &ct_isa_command,
    &ct_report_command,
    &ct_annotate_command,
    &ct_loops_command,
    &ct_roofline_command,
    &ct_timeline_command,
    &ct_phases_command,
    &ct_export_command,
    &ct_events_command,
    &ct_explain_command,
    &ct_analyses_command,
    &ct_diff_command,
    &ct_merge_command,
    &ct_import_command,
    &ct_doctor_command,
    &ct_help_command,
    NULL,
};
// clang-format on

/* The way forward from a first word that is no slip of the keys, or NULL. The caller frees it. */
static char *advise(const char *word)
{
    if (*word == '-')
        return g_strdup(" Options go after the command, as in 'clocktick record -g -- ./program'.");
    if (g_str_equal(word, "top"))
        return g_strdup(
            " For the whole machine, run 'clocktick record -a -d 5' and then 'clocktick report'.");
    if (g_str_equal(word, "script"))
        return g_strdup(" 'clocktick export' writes stacks for flame graphs and other viewers.");
    if (g_str_has_suffix(word, ".ctk"))
        return g_strdup_printf(" To read that result, run 'clocktick report %s'.", word);
    g_autofree char *program = g_find_program_in_path(word);
    return program ? g_strdup_printf(" To profile that program, run 'clocktick record -- %s'.", word) : NULL;
}

const CtCommand *ct_command_find(const char *name, GError **error)
{
    CtSuggestion suggestion = {.typed = name};
    for (const CtCommand *const *command = ct_commands; *command; command++) {
        if (g_str_equal(name, (*command)->name) || g_strcmp0(name, (*command)->alias) == 0)
            return *command;
        ct_suggestion_offer(&suggestion, (*command)->name);
    }
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    g_autofree char *advice = advise(name);
    ct_fail(error, CT_ERROR_USAGE, "there is no command '%s'.%s 'clocktick help' lists them.%s", name,
            sentence, advice ?: "");
    return NULL;
}
