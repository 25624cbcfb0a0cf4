/* Which of the program's memory can be executed, and whether it can change without a system call. Changing a
 * mapping discards its translations. Callers hold the lock. */
#pragma once

#include "exact/runtime/base/system.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint32_t module; /* or 0 */
    bool executable;
    bool writable;
    bool shared;   /* another mapping may write it */
    bool constant; /* a module's data that the loader has made read-only, such as its table of imports */
    bool translated;
} CtProgramMapping;

/* Whether its bytes can change without a system call. */
static inline bool ct_mapping_is_changeable(const CtProgramMapping *mapping)
{
    return mapping->writable || mapping->shared;
}

bool ct_mappings_init(void);

/* NULL unless `address` can be executed. */
CtProgramMapping *ct_code_mapping_at(uint64_t address);

/* NULL unless `address` is in constant data. */
CtProgramMapping *ct_constant_mapping_at(uint64_t address);

/* These follow the system calls. `descriptor` is -1 for anonymous memory. */
void ct_mappings_map(uint64_t start, uint64_t size, int protection, bool shared, int descriptor,
                     uint64_t offset);
void ct_mappings_protect(uint64_t start, uint64_t size, int protection);
void ct_mappings_unmap(uint64_t start, uint64_t size);
void ct_mappings_move(uint64_t start, uint64_t size, uint64_t new_start, uint64_t new_size);
void ct_mappings_discard(uint64_t start, uint64_t size);

void ct_mappings_map_vdso(uint64_t start, uint64_t size);
uint32_t ct_mappings_module_count(void);
