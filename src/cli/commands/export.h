/* The --html option of the commands that record. */
#pragma once

#include "cli/command.h"

extern const CtOption ct_html_options[];

/* Runs any command. With --html FILE, it first refuses a FILE that could not be written, and afterwards
 * writes the page of the result, if the command saved one. */
int ct_run_with_page(const CtCommand *command, const CtArguments *arguments, GError **error);

/* For a command that makes a page of its own. Neither lets a file be replaced that is no earlier page. */
bool ct_check_page_output(const char *path, GError **error);
bool ct_save_page(const char *page, const char *path, GError **error);
