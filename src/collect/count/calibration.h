/* Chooses sample-after values from a run that only counts. */
#pragma once

#include "collect/session/session.h"
#include "events/schedule/selection.h"

enum {
    CT_CALIBRATED_RATE = 1000, /* samples for each second of CPU time */
};

/* Runs the target once, and sets `period` on each event that can be sampled and has no rate of its own.
 * `options->path` is overwritten with the counts. What was chosen, and what could not be, goes to `notes`. */
bool ct_calibrate(CtSelection *selection, const CtSessionOptions *options, GPtrArray *notes,
                  CtOutcome *outcome, GError **error);
