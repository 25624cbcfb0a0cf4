/* Resolves the catalogue's names on this machine. Each PMU is given only what the table of its own CPU says,
 * so an event is never encoded for one CPU and opened on another. */
#pragma once

#include "events/catalogue/catalogue.h"
#include "events/resolve/spec_builder.h"

typedef enum {
    CT_VENDOR_FAILED,
    CT_VENDOR_BUILT,
    CT_VENDOR_METRIC,  /* the name is a metric's, and nothing was built */
    CT_VENDOR_UNKNOWN, /* likewise, but it is not in this CPU's catalogue */
} CtVendorOutcome;

CtVendorOutcome ct_vendor_build(CtCatalogue *catalogue, const CtSpecBuilder *build, const char *name,
                                GError **error);

/* For libpfm4's "pmu::" before a name: the PMU that it means here, as -e would spell it. NULL if it is
 * another CPU's. The caller frees it. */
char *ct_vendor_pmu_of_prefix(CtCatalogue *catalogue, const char *prefix, GError **error);
