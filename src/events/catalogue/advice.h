/* clocktick's own words on an event, from data/explanations.ini. */
#pragma once

#include "events/entry.h"

typedef struct {
    const char *key; /* in the data file and in JSON */
    const char *heading;
} CtAdvicePart;

enum {
    CT_ADVICE_PARTS = 6,
};

extern const CtAdvicePart ct_advice_parts[CT_ADVICE_PARTS];

/* A text for each part; NULL if nothing has been written on this event or its family. */
GStrv ct_advice_for(const CtEntry *entry);
