/* Ends a recording with its --analysis, on standard error. */
#pragma once

#include "analysis/query.h"
#include "render/style.h"

/* The result is safe by now, so a failure is only a note. */
void ct_show_analysis(const char *path, const CtQuery *query, const CtStyle *asked);
