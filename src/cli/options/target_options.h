/* The options that say what to measure, for every command that runs or watches a program. */
#pragma once

#include "cli/command.h"
#include "collect/target/target.h"

extern const CtOption ct_target_options[];

/* The target borrows its command from `arguments`. Clear it even after a failure. */
bool ct_target_from_arguments(const CtArguments *arguments, CtTarget *target, GError **error);
