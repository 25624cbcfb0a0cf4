/* The compiler's own index of units by address, .debug_aranges. libdw's reader of it loads every unit. */
#pragma once

#include "symbols/binary.h"

typedef struct {
    CtRange range;
    uint64_t unit; /* the offset of its header */
} CtIndexedRange;

/* Sorted. It may lack any unit, or be wrong. The binary's sections must have been inflated. */
GArray *ct_unit_index_read(const CtBinary *binary);
