/* A compilation unit's map from addresses to source lines. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/ranges.h"

typedef struct {
    CtRange range;
    uint32_t file; /* an index for dwarf_filesrc */
    uint32_t line;
} CtLineRow;

/* A sorted array of CtLineRow from the table at `offset` in .debug_line; as much as is sound if it is
 * damaged. */
GArray *ct_line_table_read(const Elf_Data *section, uint64_t offset);
