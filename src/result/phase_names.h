/* The one change that can be made to a finished result. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Stores `name` for the phase whose key is `label`. An empty name takes an earlier one away. */
bool ct_result_name_phase(const char *path, const char *label, const char *name, GError **error);
