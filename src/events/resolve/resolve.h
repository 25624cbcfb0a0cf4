/* Finds what the name in one request means on this machine. */
#pragma once

#include "events/syntax/syntax.h"

/* What is known of the machine while one list of events is resolved. */
typedef struct CtResolver CtResolver;

/* `cpu` is a model to stand in for this machine, or NULL. */
CtResolver *ct_resolver_new(const char *cpu, GError **error);
void ct_resolver_free(CtResolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtResolver, ct_resolver_free)

/* Adds a CtEventSpec to `specs` for each PMU that serves the request, with its terms and modifiers applied.
 * Its encoding text and skid are left to the caller. A metric stands for the events that it needs. */
bool ct_resolve(CtResolver *resolver, const CtEventRequest *request, GPtrArray *specs, GError **error);

/* The same for an event that may well be absent. It takes no metric, and spends nothing on saying why. */
bool ct_resolver_probe(CtResolver *resolver, const CtEventRequest *request, GPtrArray *specs);

bool ct_resolver_has_pmu(const CtResolver *resolver, const char *name);
