#include "analysis/calls/function_parts.h"

typedef struct {
    CtLocation start;
    uint64_t last; /* address */
    double instructions;
} Loop;

/* The stretches that backward jumps span. They come in order, since transfers are by target. */
static GArray *find_loops(const GArray *transfers)
{
    GArray *loops = g_array_new(false, false, sizeof(Loop));
    for (guint i = 0; i < transfers->len; i++) {
        const CtTransfer *jump = &g_array_index(transfers, CtTransfer, i);
        if (jump->flow == CT_FLOW_CALL || jump->site.function != jump->target.function ||
            jump->site.address < jump->target.address)
            continue;
        Loop *last = loops->len ? &g_array_index(loops, Loop, loops->len - 1) : NULL;
        if (last && last->start.function == jump->site.function && jump->target.address <= last->last)
            last->last = MAX(last->last, jump->site.address);
        else
            g_array_append_vals(loops, &(Loop){jump->target, jump->site.address}, 1);
    }
    return loops;
}

uint32_t ct_function_parts_find(const CtFunctionParts *parts, const CtLocation *place)
{
    const Loop *loops = (const Loop *)parts->loops->data;
    guint after = CT_PARTITION_POINT(i, parts->loops->len, ct_location_compare(&loops[i].start, place) <= 0);
    bool is_within = after && loops[after - 1].start.function == place->function &&
                     place->address <= loops[after - 1].last;
    return is_within ? after : 0;
}

static double *instructions_of(const CtFunctionParts *parts, CtId function, uint32_t part)
{
    if (part == CT_WHOLE_FUNCTION)
        return &parts->in_function[function];
    return part ? &g_array_index(parts->loops, Loop, part - 1).instructions : &parts->outside_loops[function];
}

double ct_function_parts_instructions(const CtFunctionParts *parts, CtId function, uint32_t part)
{
    return *instructions_of(parts, function, part);
}

CtFunctionParts ct_function_parts(const CtTransfers *transfers, CtId function_count)
{
    CtFunctionParts parts = {find_loops(transfers->transfers), g_new0(double, function_count + 1),
                             g_new0(double, function_count + 1)};
    for (uint32_t i = 0; i < ct_numbering_count(transfers->counts); i++) {
        const CtStoredCount *block = ct_numbered(transfers->counts, i);
        double instructions = block->total * block->key.extent;
        *instructions_of(&parts, block->start.function, ct_function_parts_find(&parts, &block->start)) +=
            instructions;
        parts.in_function[block->start.function] += instructions;
        parts.instructions += instructions;
    }
    return parts;
}

void ct_function_parts_clear(CtFunctionParts *parts)
{
    g_array_unref(parts->loops);
    g_free(parts->in_function);
    g_free(parts->outside_loops);
}
