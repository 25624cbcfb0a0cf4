/* What is said above and below a comparison. */
#pragma once

#include "analysis/diff/side.h"

/* Gives the finished table the titles and notes of both sides, and its own. */
void ct_diff_add_remarks(const CtDiffSide *before, const CtDiffSide *after, CtTable *table);
