#include "symbols/space.h"

typedef struct {
    CtRange range;
    uint64_t file_offset;
    CtImage *image;
} Region;

struct CtSpace {
    GArray *regions; /* sorted, none overlapping */
};

CtSpace *ct_space_new(void)
{
    CtSpace *space = g_new(CtSpace, 1);
    space->regions = g_array_new(FALSE, FALSE, sizeof(Region));
    return space;
}

CtSpace *ct_space_copy(const CtSpace *space)
{
    CtSpace *copy = ct_space_new();
    g_array_append_vals(copy->regions, space->regions->data, space->regions->len);
    return copy;
}

void ct_space_free(CtSpace *space)
{
    g_array_unref(space->regions);
    g_free(space);
}

/* Makes `address` a boundary between regions, and gives the index of the first one from there on. */
static guint split_at(GArray *regions, uint64_t address)
{
    guint rank = ct_ranges_rank(regions, address);
    Region *region = ct_ranges_find(regions, address);
    if (!region)
        return rank;
    uint64_t kept = address - region->range.start;
    if (kept == 0)
        return rank - 1;
    Region rest = {{address, region->range.size - kept}, region->file_offset + kept, region->image};
    region->range.size = kept;
    g_array_insert_val(regions, rank, rest);
    return rank;
}

void ct_space_map(CtSpace *space, const CtMapping *mapping)
{
    if (mapping->end <= mapping->start)
        return;
    guint first = split_at(space->regions, mapping->start);
    guint after = split_at(space->regions, mapping->end);
    if (after > first)
        g_array_remove_range(space->regions, first, after - first);
    Region region = {{mapping->start, mapping->end - mapping->start}, mapping->file_offset, mapping->image};
    g_array_insert_val(space->regions, first, region);
}

GArray *ct_space_between(CtSpace *space, uint64_t start, uint64_t end)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(CtMapping));
    for (guint i = split_at(space->regions, start), after = split_at(space->regions, end); i < after; i++) {
        const Region *region = &g_array_index(space->regions, Region, i);
        CtMapping piece = {region->range.start, region->range.start + region->range.size, region->file_offset,
                           region->image};
        g_array_append_val(pieces, piece);
    }
    return pieces;
}

bool ct_space_is_one_piece(CtSpace *space, uint64_t low, uint64_t high)
{
    const Region *region = ct_ranges_find(space->regions, low);
    return region && low <= high && ct_range_holds(&region->range, high);
}

bool ct_space_resolve(CtSpace *space, uint64_t address, CtPlace *place)
{
    const Region *region = ct_ranges_find(space->regions, address);
    if (!region)
        return false;
    *place = (CtPlace){region->image, address};
    if (ct_image_kind(region->image) == CT_MODULE_JIT)
        return true;
    /* Without the file, the offset in it is the best address there is. */
    place->address = address - region->range.start + region->file_offset;
    const CtBinary *binary = ct_image_binary(region->image);
    if (binary)
        ct_binary_address_of(binary, place->address, &place->address);
    return true;
}

void ct_space_replace_image(CtSpace *space, const CtImage *from, CtImage *to)
{
    for (guint i = 0; i < space->regions->len; i++)
        if (g_array_index(space->regions, Region, i).image == from)
            g_array_index(space->regions, Region, i).image = to;
}
