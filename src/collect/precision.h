/* Asks for the precision that an event really has. Many PMUs accept precise_ip and ignore it, so opening an
 * event proves nothing: it is asked for only where the hardware has PEBS or IBS for that event. */
#pragma once

#include "events/selection.h"

/* Sets wants_max_precise wherever that is so and the user has not chosen a level. */
void ct_precision_ask_highest(CtSelection *selection);

/* False where precise samples come from a unit of their own, as IBS is, or from nowhere. */
bool ct_precision_uses_counters(const CtEventSpec *spec);
