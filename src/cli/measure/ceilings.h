/* Gets this machine's ceilings for a command: the saved ones, or else new ones. */
#pragma once

#include "result/ceilings.h"

/* Saves them too, unless the machine was busy or one is missing. Adds to `notes` what the user should know.
 */
bool ct_measure_ceilings(GPtrArray *notes, CtCeilings *ceilings, GError **error);

/* For a recording to store; all zeros if there are none. It measures if none were saved and `may_measure`,
 * but never in a rank, whose peers would be measuring or computing. A failure is only said. */
CtCeilings ct_ceilings_to_record(bool may_measure);

bool ct_run_was_made_here(const CtRun *run);
