/* The tables of `report`, laid out with the old VTune's columns. */
#pragma once

#include "analysis/query.h"
#include "cli/vtl/line.h"
#include "render/grid.h"

/* The keys that the query of a view must have. NULL for -code and -functions. */
const char *ct_vtl_layout_keys(CtVtlOptionId view);

/* A line for each sampled event of each row. */
CtGrid *ct_vtl_layout_events(CtVtlOptionId view, const CtTable *table, const CtResult *result);

/* A line for each function of a call tree, or only for those in `module` and called `function`. Either may
 * be NULL. */
CtGrid *ct_vtl_layout_call_graph(const CtTable *tree, const char *module, const char *function);
