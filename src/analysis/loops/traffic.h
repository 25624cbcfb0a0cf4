/* How a loop moves through memory: its strides, and what the simulated caches made of them. */
#pragma once

#include "analysis/loops/body.h"
#include "analysis/table.h"
#include "result/reader.h"

/* The strides that the simulation saw, by instruction. */
typedef struct CtSeenStrides CtSeenStrides;

CtSeenStrides *ct_seen_strides_new(CtResult *result);
void ct_seen_strides_free(CtSeenStrides *strides);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtSeenStrides, ct_seen_strides_free)

/* The access, with the stride that was seen if its code leaves that to run time. */
CtAccess ct_access_as_seen(const CtSeenStrides *strides, CtId function, uint64_t address, CtAccess access);

typedef struct {
    CtStride step; /* without its sign */
    double runs;
} CtStrideUse;

/* `uses` holds CtStrideUse. */
void ct_stride_uses_add(GArray *uses, CtStride step, double runs);

/* The usual ones, commonest first: "32", "4096", "variable", "indirect". `uses` may be NULL. */
CtLabel ct_strides_label(CtTable *table, GArray *uses);

typedef struct {
    const char *feeder;         /* "l1", "l2", "llc" or "memory"; NULL if that is not known */
    const char *conflict_level; /* "L1" or "L2" if it has many conflict misses there; otherwise NULL */
    double conflict_share;      /* of that level's misses */
} CtLoopTraffic;

/* From the simulated columns of a row. */
CtLoopTraffic ct_loop_traffic(const CtTable *table, const CtRow *row);
