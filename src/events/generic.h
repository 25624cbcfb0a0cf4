/* The events that the kernel names itself, the same on every CPU: hardware, cache and software ones. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/suggest.h"

typedef struct {
    const char *name; /* the usual spelling */
    uint32_t type;
    uint64_t config;
    const char *description;
} CtGenericEvent;

/* Every one, ending with a NULL name. */
const CtGenericEvent *ct_generic_events(void);

/* By any of perf's spellings or VTune's old names, in any letter case. NULL if there is none. */
const CtGenericEvent *ct_generic_find(const char *name);

/* Offers the names that are not the usual spellings, such as "Clockticks". */
void ct_generic_offer_other_names(CtSuggestion *suggestion);
