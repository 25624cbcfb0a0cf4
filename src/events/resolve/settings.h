/* Applies terms and modifiers to an event whose PMU is known. */
#pragma once

#include "events/host/pmu.h"
#include "events/spec.h"
#include "events/syntax/terms.h"

bool ct_spec_apply_modifiers(CtEventSpec *spec, const char *letters, GError **error);

/* `terms` holds CtTerm. With a PMU they may be its fields and its event names; with NULL, only the terms
 * that every event takes. */
bool ct_spec_apply_terms(CtEventSpec *spec, const CtPmu *pmu, const GPtrArray *terms, GError **error);

/* Whether the PMU has no use for a term, so that it can only be an event's name in the catalogue. */
bool ct_term_is_name(const CtPmu *pmu, const CtTerm *term);
