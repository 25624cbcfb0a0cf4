/* The --html option of the commands that record. */
#pragma once

#include "cli/command.h"

extern const CtOption ct_html_options[];

/* Before the run: refuses an --html FILE that could not be written after it. */
bool ct_html_check(const CtArguments *arguments, const char *result_path, GError **error);

/* After it: writes the page of the result, if --html was given, and says where it is. */
bool ct_html_write(const CtArguments *arguments, const char *result_path, GError **error);
