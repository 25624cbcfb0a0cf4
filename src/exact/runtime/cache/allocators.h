/* Where the functions are that allocate memory, whose calls and returns are traced. They are numbered from 1,
 * as the model lists them. Callers hold the lock. */
#pragma once

#include "exact/runtime/base/system.h"

enum {
    CT_NO_ALLOCATOR = 0,
};

typedef struct {
    uint64_t start, end;
} CtCodeRange;

/* Forgets those in code that is being replaced. */
void ct_allocators_forget(CtCodeRange code);

/* `code` is the mapping that holds `function`. */
void ct_allocators_add(unsigned allocator, CtCodeRange function, CtCodeRange code);

/* The one that starts there. */
unsigned ct_allocator_at(uint64_t address);

/* Whether a return there may be one's. It may have made a tail call, so unless it is a wrapper that is any in
 * its module. */
bool ct_allocator_may_return(uint64_t address);

/* Whether the return is of one that leaves its result in memory, where it must be read at once. */
bool ct_allocator_stores_result(uint64_t address);
