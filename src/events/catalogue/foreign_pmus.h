/* The PMUs of a CPU that is not at hand, for --dry-run --cpu. Events built on them must never be opened. */
#pragma once

#include "events/catalogue/catalogue.h"

/* As ct_pmus_scan. A family of uncore boxes is one PMU. `model` must outlive them. */
GPtrArray *ct_pmus_of_model(CtCatalogue *catalogue, const CtModel *model);
