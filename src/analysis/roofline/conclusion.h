/* Words a roofline's verdict. */
#pragma once

#include "analysis/roofline/point.h"

/* `points` holds CtRooflinePoint. The caller frees the verdict. */
char *ct_roofline_verdict(const char *reservation, const GArray *points, const CtCeilings *ceilings);

/* Adds a note on the rows that are well above a ceiling, which nothing can be. */
void ct_note_above_ceilings(const GArray *points, GPtrArray *notes);
