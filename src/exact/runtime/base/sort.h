/* Sorting, for a runtime that has no C library. */
#pragma once

#include "exact/runtime/base/system.h"

/* Largest first. */
void ct_sort_descending(uint64_t *keys, size_t count);
