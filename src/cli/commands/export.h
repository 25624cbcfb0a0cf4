/* The --html option of the commands that record. */
#pragma once

#include "cli/command.h"

extern const CtOption ct_html_options[];

/* Runs any command. With --html FILE, it first refuses a FILE that could not be written, and afterwards
 * writes the page of the result, if the command saved one. */
int ct_run_with_page(const CtCommand *command, const CtArguments *arguments, GError **error);
