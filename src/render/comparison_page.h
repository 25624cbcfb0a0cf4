/* A comparison as a page. */
#pragma once

#include "analysis/table.h"

/* `others` has the same comparison by other keys. `selection` is as in CtStyle. The caller frees the page. */
char *ct_comparison_page(const CtTable *table, const GPtrArray *others, const char *selection,
                         GError **error);
