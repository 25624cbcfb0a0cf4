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

const CtCommand *ct_command_find(const char *name, GError **error)
{
    CtSuggestion suggestion = {.typed = name};
    for (const CtCommand *const *command = ct_commands; *command; command++) {
        if (g_str_equal(name, (*command)->name) || g_strcmp0(name, (*command)->alias) == 0)
            return *command;
        ct_suggestion_offer(&suggestion, (*command)->name);
    }
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    ct_fail(error, CT_ERROR_USAGE, "there is no command '%s'.%s 'clocktick help' lists them.", name,
            sentence);
    return NULL;
}
