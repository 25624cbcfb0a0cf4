/* Every command. Each is defined in the file of its name. */
#pragma once

#include "cli/command.h"

extern const CtCommand ct_record_command;
extern const CtCommand ct_isa_command;
extern const CtCommand ct_stat_command;
extern const CtCommand ct_report_command;
extern const CtCommand ct_doctor_command;
extern const CtCommand ct_analyses_command;
extern const CtCommand ct_annotate_command;
extern const CtCommand ct_timeline_command;
extern const CtCommand ct_loops_command;
extern const CtCommand ct_roofline_command;
extern const CtCommand ct_phases_command;
extern const CtCommand ct_events_command;
extern const CtCommand ct_explain_command;
extern const CtCommand ct_diff_command;
extern const CtCommand ct_merge_command;
extern const CtCommand ct_import_command;
extern const CtCommand ct_export_command;
extern const CtCommand ct_help_command;

/* In the order that help lists them; ends with NULL. */
extern const CtCommand *const ct_commands[];

/* By name or alias. NULL, with a suggestion in `error`, if there is none. */
const CtCommand *ct_command_find(const char *name, GError **error);
