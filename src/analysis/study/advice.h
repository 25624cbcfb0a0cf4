/* What exact counts suggest trying. */
#pragma once

#include "analysis/results.h"

/* Adds to `advice` a line for each hot loop whose floating-point work is scalar, or narrower than its CPU
 * allows. The first result stands for all; one that is not exact gives nothing. */
bool ct_advise(CtResults *results, GPtrArray *advice, GError **error);
