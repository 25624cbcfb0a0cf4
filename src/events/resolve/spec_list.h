/* Turns what follows -e into events that are ready for perf_event_open. Nothing here opens one. */
#pragma once

#include "events/resolve/resolve.h"

/* `lists` ends with NULL, and each is one -e value, such as "cycles:u,{r3c,msr/tsc/}". Gives an array that
 * owns its CtEventSpec pointers, in the order typed. NULL, with a message that says what is wrong and what
 * would work, for an event that is mistyped or not on this machine. Generic hardware events and raw codes
 * parse even where there is no PMU. */
GPtrArray *ct_event_specs_parse(const char *const *lists, GError **error);

/* The same for a model that --cpu names, or for this machine if it is NULL. A model's are only for show. */
GPtrArray *ct_event_specs_parse_for(const char *cpu, const char *const *lists, GError **error);

/* What one event in -e's syntax gives, as an array that owns its CtEventSpec pointers; empty if nothing. */
GPtrArray *ct_event_specs_probe(CtResolver *resolver, const char *event);
