/* Applies terms and modifiers to an event whose PMU is known. */
#pragma once

#include "events/host/pmu.h"
#include "events/spec.h"
#include "events/syntax/terms.h"

/* Whether a word is nothing but perf's modifier letters. */
bool ct_is_modifiers(const char *word);

bool ct_spec_apply_modifiers(CtEventSpec *spec, const char *letters, GError **error);

/* Whether a word after a colon is a term, such as "cmask=2" or "inv". */
bool ct_is_term_word(const char *word);

/* `terms` holds CtTerm. With a PMU they may be its fields and its event names; with NULL, only the terms
 * that every event takes. */
bool ct_spec_apply_terms(CtEventSpec *spec, const CtPmu *pmu, const GPtrArray *terms, GError **error);

/* Whether the PMU has no use for a term, so that it can only be an event's name in the catalogue. */
bool ct_term_is_name(const CtPmu *pmu, const CtTerm *term);

/* The code of a raw event such as "r1a8" or "r0x1a8". */
bool ct_parse_raw_code(const char *word, uint64_t *code);
