/* Gives addresses their ids in the result. The first use of a place writes its module, its function with
 * everything needed to show it, and the source files involved. */
#pragma once

#include "ingest/ingest.h"
#include "symbols/space.h"

typedef struct CtLocations CtLocations;

/* Each of these always gives an id: an address that nothing describes belongs to an unknown function. */
CtId ct_locations_user(CtLocations *locations, CtSpace *space, uint64_t address);
CtId ct_locations_kernel(CtLocations *locations, uint64_t address);
CtId ct_locations_place(CtLocations *locations, const CtPlace *place);
