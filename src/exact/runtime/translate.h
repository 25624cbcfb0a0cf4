/* Turns the program's code into code that does the same and counts its blocks. Callers hold the lock. */
#pragma once

#include "exact/runtime/cache.h"
#include "exact/runtime/plan.h"

/* Adds the planned fragment to the cache and the journal, with an entry of `kind` at its start. False if
 * there is no room. */
bool ct_translate(CtPlan *plan, CtEntryKind kind);
