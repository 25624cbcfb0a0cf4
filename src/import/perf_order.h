/* Puts records back in time order. perf empties one CPU's ring after another, and marks each round. */
#pragma once

#include "collect/perf/records.h"
#include "import/perf_header.h"

typedef struct CtPerfOrder CtPerfOrder;
typedef void CtPerfVisitor(const CtPerfEvent *event, const CtRecord *record, void *data);

CtPerfOrder *ct_perf_order_new(CtPerfVisitor *visit, void *data);
void ct_perf_order_free(CtPerfOrder *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtPerfOrder, ct_perf_order_free)

/* Copies the record. Past a limit on memory, the older half is passed on without waiting. */
void ct_perf_order_add(CtPerfOrder *order, const CtPerfEvent *event, const CtRecord *record);
void ct_perf_order_end_round(CtPerfOrder *order);
void ct_perf_order_finish(CtPerfOrder *order);
