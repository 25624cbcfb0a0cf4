/* Says why a name is not in a CPU's catalogue. */
#pragma once

#include "events/catalogue/catalogue.h"

/* Sets `error` to which of these it is, and returns false: a name without its mask, with the masks; another
 * CPU's event, with those CPUs and the nearest equivalent; or a typo, with the nearest names. The message
 * follows "event 'NAME': ". */
bool ct_refuse_unknown(CtCatalogue *catalogue, const CtModel *model, const char *name, GError **error);

/* The same for a name in --metric. The message stands alone. */
bool ct_refuse_unknown_metric(CtCatalogue *catalogue, const CtModel *model, const char *name, GError **error);

/* "Intel Ivy Bridge, Intel Haswell and 3 more" for an array of CtModel. The caller frees it. */
char *ct_list_models(const GPtrArray *models, unsigned most);
