/* The calls and jumps that an exact run made. How often each was made is a sum of the run's stored counts, so
 * it can be worked out again for any thread or phase. */
#pragma once

#include "analysis/tally/tally.h"
#include "base/numbering.h"
#include "base/order.h"

/* What tells the stored counts of blocks and of indirect branches apart. */
typedef struct {
    CtId location;
    uint32_t extent;
    CtId origin;
} CtCountKey;

typedef struct {
    CtCountKey key;
    CtLocation start;
    double total;
} CtStoredCount;

typedef struct {
    uint32_t count; /* the number of a CtStoredCount */
    int sign;
} CtCountTerm;

/* Several may have one site and target, since blocks overlap. */
typedef struct {
    CtLocation site;
    CtLocation target;
    CtLocation next; /* for a conditional branch */
    CtFlow flow;
    bool is_indirect;
    uint32_t count;
} CtTransfer;

typedef struct {
    CtNumbering *counts; /* CtStoredCount */
    GArray *blocks;      /* the numbers of those that are blocks, by start */
    GArray *transfers;   /* CtTransfer, by target and site */
} CtTransfers;

/* From tallies by code of events of blocks and of edges, of one run or of all those of a job. */
CtTransfers ct_transfers_read(CtResult *result, const GPtrArray *blocks, const GPtrArray *edges,
                              bool is_of_job);
void ct_transfers_clear(CtTransfers *transfers);

/* A block that starts there, or NULL. */
const CtStoredCount *ct_transfers_block_at(const CtTransfers *transfers, const CtLocation *place);

/* The index after the last transfer with the site and target of `first`. */
guint ct_transfers_end_of_site(const CtTransfers *transfers, guint first);

/* These append CtCountTerms: for the times that those transfers were made, and for the times that the block
 * at `place` was reached by none at all. They give false, and append nothing, if the counts do not settle
 * that. */
bool ct_transfers_add_taken(const CtTransfers *transfers, guint first, GArray *terms);
bool ct_transfers_add_unexplained(const CtTransfers *transfers, const CtLocation *place, GArray *terms);

static inline int ct_location_compare(const CtLocation *a, const CtLocation *b)
{
    return CT_COMPARE(a->function, b->function) ?: CT_COMPARE(a->address, b->address);
}
