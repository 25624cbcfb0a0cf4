/* Makes the specs for one request, once its name has a meaning. */
#pragma once

#include "events/entry.h"
#include "events/host/pmu.h"
#include "events/spec.h"
#include "events/syntax/syntax.h"

typedef struct {
    const CtEventRequest *request;
    char *const *suffixes;  /* the request's words that follow the name */
    const GPtrArray *terms; /* its terms, less one that is the name; or NULL */
    const GPtrArray *pmus;  /* of CtPmu: this machine's, or those that the request names */
    bool is_hybrid;         /* the machine has several core types */
    GPtrArray *specs;
} CtSpecBuilder;

/* An event given by perf_event_attr's numbers. A hardware one goes to each core type, or to none where there
 * is no PMU: opening it then tells why. */
bool ct_build_by_number(const CtSpecBuilder *build, uint32_t type, uint64_t config, GError **error);

/* `definition` is terms or an alias of that PMU, or NULL. `entry` is where it came from, or NULL. */
bool ct_build_on_pmu(const CtSpecBuilder *build, const CtPmu *pmu, const char *definition,
                     const CtEntry *entry, GError **error);

/* For these two, the first suffix is the address, or the tracepoint's name within its system. */
bool ct_build_breakpoint(CtSpecBuilder build, GError **error);
bool ct_build_tracepoints(CtSpecBuilder build, GError **error);

/* The refusal of a core event on a machine that has no core PMU. */
bool ct_refuse_no_pmu(GError **error);
