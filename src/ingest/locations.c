#include "ingest/locations.h"

#include "base/hash.h"
#include "base/numbering.h"
#include "ingest/functions.h"

typedef struct {
    CtPlace place;
    uint32_t generation;
    CtId id : 31;
    bool sampled : 1;
    CtStoredFunction *function;
} Location;

struct CtLocations {
    CtWriter *writer;
    CtImages *images;
    CtFunctions *functions;
    CtNumbering *known; /* of Locations */
    GArray *numbers;    /* by id: its number in `known` plus one, or 0 */
};

CtLocations *ct_locations_new(CtWriter *writer, CtImages *images, const CtIngestOptions *options)
{
    CtLocations *locations = g_new(CtLocations, 1);
    *locations = (CtLocations){writer, images, ct_functions_new(writer, options),
                               ct_numbering_new(sizeof(Location), sizeof(CtPlace) + sizeof(uint32_t)),
                               g_array_new(false, true, sizeof(uint32_t))};
    return locations;
}

void ct_locations_free(CtLocations *locations)
{
    ct_numbering_free(locations->known);
    g_array_unref(locations->numbers);
    ct_functions_free(locations->functions);
    g_free(locations);
}

CtId ct_locations_module(CtLocations *locations, CtImage *image)
{
    return ct_functions_module(locations->functions, image);
}

/* Valid until the next call. */
static Location *location_of(CtLocations *locations, const CtPlace *place, bool is_counted)
{
    Location key = {*place};
    CtSymbol generated;
    if (ct_image_jit(place->image) && ct_image_find_function(place->image, place->address, &generated))
        key.generation = generated.generation;
    uint32_t number = ct_number(locations->known, &key);
    Location *location = ct_numbered(locations->known, number);
    if (location->function && !is_counted)
        ct_functions_complete(locations->functions, location->function);
    if (location->function)
        return location;
    location->function = is_counted
                             ? ct_functions_counted_at(locations->functions, place->image, place->address)
                             : ct_functions_at(locations->functions, place->image, place->address);
    location->id =
        ct_writer_add_location(locations->writer, &(CtLocation){location->function->id, place->address});
    g_array_set_size(locations->numbers, location->id + 1);
    g_array_index(locations->numbers, uint32_t, location->id) = number + 1;
    return location;
}

static const Location *location_with_id(const CtLocations *locations, CtId id)
{
    uint32_t number = id < locations->numbers->len ? g_array_index(locations->numbers, uint32_t, id) : 0;
    return number ? ct_numbered(locations->known, number - 1) : NULL;
}

void ct_locations_add_cost(CtLocations *locations, CtId id, int64_t cost)
{
    const Location *location = location_with_id(locations, id);
    if (location)
        ct_functions_add_cost(locations->functions, location->function, cost);
}

CtCodeKey ct_locations_key(const CtLocations *locations, CtId id)
{
    const Location *location = location_with_id(locations, id);
    if (!location)
        return (CtCodeKey){0};
    uint64_t hash =
        ct_hash_add(g_str_hash(ct_image_path(location->place.image)), location->function->symbol.start);
    return (CtCodeKey){MAX(hash >> 32, 1), location->place.address};
}

CtId ct_locations_place(CtLocations *locations, const CtPlace *place)
{
    return location_of(locations, place, false)->id;
}

CtId ct_locations_counted_place(CtLocations *locations, const CtPlace *place)
{
    return location_of(locations, place, true)->id;
}

CtId ct_locations_kernel(CtLocations *locations, uint64_t address)
{
    return ct_locations_place(locations, &(CtPlace){ct_images_kernel(locations->images), address});
}

/* The call that returns to `address`, or NULL. */
static const CtExit *call_before(const CtStoredFunction *function, uint64_t address)
{
    const CtExit *call = ct_ranges_find(function->exits, address - 1);
    return call && call->is_call && call->range.start + call->range.size == address ? call : NULL;
}

/* Stores what `function` jumps to: all of it, or only its cold parts, which may jump back. */
static void store_jump_targets(CtLocations *locations, const CtStoredFunction *function, bool all)
{
    for (guint i = 0; i < function->exits->len; i++) {
        const CtExit *jump = &g_array_index(function->exits, CtExit, i);
        CtSymbol target;
        if (!jump->is_call && ct_image_find_function(function->image, jump->target, &target) &&
            (all || target.kind == CT_FUNCTION_FRAGMENT))
            ct_functions_at(locations->functions, function->image, jump->target);
    }
}

/* A callee's `ret` runs just before the instruction after the call, unless it left by a tail jump. */
static void store_predecessors(CtLocations *locations, const Location *location)
{
    const CtStoredFunction *function = location->function;
    const CtExit *call = call_before(function, location->place.address);
    if (call && call->target)
        store_jump_targets(locations, ct_functions_at(locations->functions, function->image, call->target),
                           true);
    if (function->samples > 0)
        return;
    store_jump_targets(locations, function, false);
    CtSymbol parent;
    if (ct_image_find_parent(function->image, &function->symbol, &parent))
        ct_functions_at(locations->functions, function->image, parent.start);
}

/* Decoding the caller from its start shows whether the word really is a return address: bytes that merely
 * look like a call do not pass. The call's target may have jumped on to the sampled function. */
static CtId find_origin(CtLocations *locations, CtSpace *space, uint64_t return_address)
{
    CtPlace place;
    if (!ct_space_resolve(space, return_address - 1, &place))
        return 0;
    const CtStoredFunction *caller = ct_functions_at(locations->functions, place.image, place.address);
    const CtExit *call = call_before(caller, place.address + 1);
    if (!call)
        return 0;
    if (call->target)
        ct_functions_at(locations->functions, place.image, call->target);
    return ct_locations_place(locations, &place);
}

void ct_locations_sample(CtLocations *locations, CtSpace *space, const CtPlace *place,
                         uint64_t return_address, CtMeasurement *measurement)
{
    Location *location = location_of(locations, place, false);
    if (!location->sampled)
        store_predecessors(locations, location);
    location->sampled = true;
    location->function->samples++;
    measurement->location = location->id;
    const CtSymbol *symbol = &location->function->symbol;
    if (return_address && place->address == symbol->start && symbol->kind != CT_FUNCTION_FRAGMENT &&
        symbol->kind != CT_FUNCTION_UNKNOWN)
        measurement->origin = find_origin(locations, space, return_address);
}

void ct_locations_flush(CtLocations *locations)
{
    ct_functions_flush(locations->functions);
}
