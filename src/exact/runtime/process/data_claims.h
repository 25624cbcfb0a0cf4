/* Tells the model of the caches, if there is one, whose the program's memory is. Callers hold the lock, or
 * are alone. */
#pragma once

#include "exact/runtime/process/load.h"

/* Follows a mapping that ct_mappings_map has been told of. That of a file's code brings all its variables,
 * and its allocators. */
void ct_claim_mapping(uint64_t start, uint64_t size, int flags, int descriptor, uint64_t offset);
void ct_claim_nothing(uint64_t start, uint64_t size);

/* For the first thread's stack, which ends at about `top`. */
void ct_claim_stack(uint64_t top);

/* For a file that the runtime has loaded itself. */
void ct_claim_loaded(int descriptor, const CtElf *elf, const CtLoaded *loaded);
