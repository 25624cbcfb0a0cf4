/* The catalogue's entries that need neither libpfm4 nor an import. Each function adds those whose keys are in
 * `family` (see ct_key_is_in). */
#pragma once

#include "events/entry.h"
#include "events/generic.h"

void ct_builtin_add_generic(const CtGenericEvent *event, GPtrArray *entries);
void ct_builtin_collect_generic(const char *family, GPtrArray *entries);

/* The metrics of data/metrics.ini, which `metrics` is. */
void ct_builtin_collect_metrics(GKeyFile *metrics, const char *family, GPtrArray *entries);

/* Groups of data/events.ini, as data/cpus.ini lists them. */
void ct_builtin_collect_events(const char *groups, const char *family, GPtrArray *entries);

/* This machine's own: the named events of `pmus`, which holds CtPmu, and the tracepoints. */
void ct_builtin_collect_local(const GPtrArray *pmus, const char *family, GPtrArray *entries);
