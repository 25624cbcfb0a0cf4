/* Gives addresses their ids in the result. The first use of a place writes its module, its function with
 * everything needed to show it, and the source files involved. */
#pragma once

#include "ingest/raw.h"
#include "result/writer.h"
#include "symbols/space.h"

typedef struct CtLocations CtLocations;

/* `writer` and `images` must outlive it. */
CtLocations *ct_locations_new(CtWriter *writer, CtImages *images, const CtIngestOptions *options);
void ct_locations_free(CtLocations *locations);

/* The id of the module that `image` is. */
CtId ct_locations_module(CtLocations *locations, CtImage *image);

/* Each of these always gives an id: an address that nothing describes belongs to an unknown function. */
CtId ct_locations_kernel(CtLocations *locations, uint64_t address);
CtId ct_locations_place(CtLocations *locations, const CtPlace *place);

/* Likewise, but as ct_functions_counted_at stores its function. */
CtId ct_locations_counted_place(CtLocations *locations, const CtPlace *place);

/* See ct_functions_add_cost. It ignores an id that was not given here. */
void ct_locations_add_cost(CtLocations *locations, CtId id, int64_t cost);

/* All zeros for an id that was not given here. */
CtCodeKey ct_locations_key(const CtLocations *locations, CtId id);

/* Sets a sample's `location` and `origin`, and stores the functions that may have run just before it, which
 * correcting its skid will need. `return_address` is where one would be at a function's entry, or 0. */
void ct_locations_sample(CtLocations *locations, CtSpace *space, const CtPlace *place,
                         uint64_t return_address, CtMeasurement *measurement);

/* Writes what has been learnt since about the functions and modules that are already stored. */
void ct_locations_flush(CtLocations *locations);
