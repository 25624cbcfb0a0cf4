/* Which of the program's memory can be executed, and whether it can change without a system call. Changing a
 * region discards its translations. Callers hold the lock. */
#pragma once

#include "exact/runtime/system.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint32_t module; /* or 0 */
    bool executable;
    bool writable;
    bool shared;   /* another mapping may write it */
    bool constant; /* a module's data that the loader has made read-only, such as its table of imports */
    bool translated;
} CtRegion;

bool ct_regions_init(void);

/* NULL unless `address` can be executed. */
CtRegion *ct_region_at(uint64_t address);

/* NULL unless `address` is in constant data. */
CtRegion *ct_constant_region_at(uint64_t address);

/* These follow the system calls. `descriptor` is -1 for anonymous memory. */
void ct_regions_map(uint64_t start, uint64_t size, int protection, bool shared, int descriptor,
                    uint64_t offset);
void ct_regions_protect(uint64_t start, uint64_t size, int protection);
void ct_regions_unmap(uint64_t start, uint64_t size);
void ct_regions_move(uint64_t start, uint64_t size, uint64_t new_start, uint64_t new_size);
void ct_regions_discard(uint64_t start, uint64_t size);

void ct_regions_map_vdso(uint64_t start, uint64_t size);
uint32_t ct_regions_module_count(void);
