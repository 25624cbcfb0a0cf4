/* The loops of a result's functions, found on first use and kept. One thread at a time may call. Whatever
 * these functions return belongs to the finder. */
#pragma once

#include "analysis/code/code_cache.h"
#include "analysis/code/function_loops.h"
#include "analysis/code/loop_statements.h"

typedef struct CtLoopFinder CtLoopFinder;

/* The one that is kept for all the results that share their code, with ct_code_cache_of. */
CtLoopFinder *ct_loop_finder_of(CtResult *result);

CtCodeCache *ct_loop_finder_code(const CtLoopFinder *finder);

/* Until the next call, only the functions with these names have loops. NULL stands for all. */
void ct_loop_finder_restrict(CtLoopFinder *finder, GHashTable *names);

/* NULL if the function has no loop. */
const CtFunctionLoops *ct_loops_of(CtLoopFinder *finder, CtId function);

/* The innermost loop that holds the position, or NULL. `part` may be NULL. */
const CtLoop *ct_loop_at(CtLoopFinder *finder, const CtSourcePosition *position, CtLoopPart *part);

/* Never NULL. */
const CtLoopStatements *ct_loop_finder_statements(CtLoopFinder *finder, CtId file);
