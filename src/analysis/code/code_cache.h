/* The machine code of a result's functions, decoded on first use and kept. One thread at a time may call.
 * Whatever these functions return belongs to the cache. */
#pragma once

#include "analysis/code/flow_graph.h"
#include "result/reader.h"

typedef struct CtCodeCache CtCodeCache;

/* `result` must outlive it. */
CtCodeCache *ct_code_cache_new(CtResult *result);
void ct_code_cache_free(CtCodeCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtCodeCache, ct_code_cache_free)

/* The one that is kept for all the results that share their code. It serves `result` until the next call. */
CtCodeCache *ct_code_cache_of(CtResult *result);

CtResult *ct_code_cache_result(const CtCodeCache *cache);

/* Never NULL. */
const CtCode *ct_code_of(CtCodeCache *cache, CtId function);

/* The function that holds `address` in the module of the function `beside`, or 0 if the result has none. */
CtId ct_code_function_at(CtCodeCache *cache, CtId beside, uint64_t address);

/* The ids of a function's cold parts, or of a cold part's parent. NULL for none. The result may lack some. */
const GArray *ct_code_relatives(CtCodeCache *cache, CtId function);

/* How control moves within the function. */
const CtFlowGraph *ct_code_graph(CtCodeCache *cache, CtId function);
