/* Finds the phases of a set of results, from their exact counts or their samples. */
#pragma once

#include "analysis/results.h"

/* `wanted` is how many to find, or 0 to choose. The phases belong to `results`, and last until they are
 * asked for with another `wanted`. */
const CtPhases *ct_phases_of(CtResults *results, guint wanted, GError **error);
