/* Whether events fit a CPU's counters, going by its tables. For a CPU that is not at hand to try them on. */
#pragma once

#include "events/models/model.h"
#include "events/spec.h"

/* A table's "0,1,2,3" as a bit for each counter; 0 if it lists no general ones. */
uint64_t ct_counters_parse(const char *text);

/* `specs` are of one PMU. Every counter is taken to be free. */
bool ct_capacity_holds(const CtModel *model, const GPtrArray *specs);
