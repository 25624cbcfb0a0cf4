/* A record for each different block, so that what follows from its code is worked out once for all ranks. */
#pragma once

#include "result/reader.h"

typedef struct {
    uint32_t extent;
    uint32_t other; /* the next with the same location, as in `firsts` */
} CtBlockLink;

typedef struct {
    uint32_t *firsts; /* by location: a record's index plus one, or 0 */
    GArray *records;  /* each after its CtBlockLink */
    size_t stride;
} CtBlockRecords;

/* It serves the stored blocks of all the results that share the code of `result`. */
CtBlockRecords ct_block_records(const CtResult *result, size_t record_size);
void ct_block_records_clear(CtBlockRecords *records);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtBlockRecords, ct_block_records_clear)

/* Adds one of zeros. Pointers to the others become invalid. */
void *ct_block_records_add(CtBlockRecords *records, CtId location, uint32_t extent);

/* NULL if there is none yet. */
static inline void *ct_block_records_find(const CtBlockRecords *records, CtId location, uint32_t extent)
{
    for (uint32_t at = records->firsts[location]; at;) {
        CtBlockLink *link = (CtBlockLink *)(records->records->data + (at - 1) * records->stride);
        if (link->extent == extent)
            return link + 1;
        at = link->other;
    }
    return NULL;
}
