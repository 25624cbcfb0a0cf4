/* Asks the runtime to simulate the caches. */
#pragma once

#include "events/host/cache_spec.h"
#include "exact/cache_protocol.h"

/* `model` holds zeros. */
void ct_cache_model_fill(const CtCacheSpec *spec, CtCacheModel *model);
