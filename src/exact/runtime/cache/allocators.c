#include "exact/runtime/cache/allocators.h"

#include "exact/runtime/base/pool.h"

enum {
    FOUND_LIMIT = 512,
    WRAPPER_LIMIT = FOUND_LIMIT - 64,
};

typedef struct {
    unsigned allocator;
    CtCodeRange function, code;
} Found;

static Found found[FOUND_LIMIT];
static size_t found_count;

static bool holds(CtCodeRange range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static const CtAllocator *description_of(const Found *one)
{
    return &ct_control()->caches.allocators[one->allocator - 1];
}

void ct_allocators_forget(CtCodeRange code)
{
    for (size_t i = found_count; i-- > 0;)
        if (holds(code, found[i].function.start))
            found[i] = found[--found_count];
}

void ct_allocators_add(unsigned allocator, CtCodeRange function, CtCodeRange code)
{
    Found one = {allocator, function, code};
    if (found_count < (description_of(&one)->is_wrapper ? WRAPPER_LIMIT : FOUND_LIMIT) &&
        !ct_allocator_at(function.start))
        found[found_count++] = one;
}

unsigned ct_allocator_at(uint64_t address)
{
    for (const Found *one = found; one < found + found_count; one++)
        if (one->function.start == address)
            return one->allocator;
    return CT_NO_ALLOCATOR;
}

bool ct_allocator_may_return(uint64_t address)
{
    for (const Found *one = found; one < found + found_count; one++)
        if (holds(description_of(one)->is_wrapper ? one->function : one->code, address))
            return true;
    return false;
}

bool ct_allocator_stores_result(uint64_t address)
{
    for (const Found *one = found; one < found + found_count; one++)
        if (holds(one->function, address) && description_of(one)->result)
            return true;
    return false;
}
