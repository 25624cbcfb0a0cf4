#include "exact/runtime/cache/dependencies.h"

enum {
    NEAR = 64 << 10,
};

static uint64_t gap(const CtDependency *range, uint64_t start, uint64_t end)
{
    if (start > range->end)
        return start - range->end;
    return end < range->start ? range->start - end : 0;
}

void ct_dependencies_add(CtDependencies *dependencies, uint64_t start, uint64_t end)
{
    CtDependency *nearest = NULL;
    for (CtDependency *range = dependencies->ranges; range < dependencies->ranges + dependencies->count;
         range++)
        if (!nearest || gap(range, start, end) < gap(nearest, start, end))
            nearest = range;
    bool has_room = dependencies->count < CT_DEPENDENCY_LIMIT;
    if (!nearest || (has_room && gap(nearest, start, end) > NEAR))
        dependencies->ranges[dependencies->count++] = (CtDependency){start, end};
    else
        *nearest = (CtDependency){CT_MIN(nearest->start, start), CT_MAX(nearest->end, end)};
}
