/* Whether results cover the whole program and, as clauses, the reasons why not. */
#pragma once

#include "analysis/runs/job.h"

/* Call it after reading the measurements, which may show damage. Lost samples are left to the next. */
void ct_partial_add_reasons(const CtResult *result, GPtrArray *reasons);

/* These leave exact counts whole. */
void ct_partial_add_lost_samples(const CtResult *result, GPtrArray *reasons);

/* The reasons in one line. The caller frees it. */
char *ct_partial_join(const GPtrArray *reasons);

/* One note for all the reasons, if there are any. */
void ct_partial_add_note(const GPtrArray *reasons, GPtrArray *notes);
