/* What the columns mean that are neither events nor metrics of a CPU's catalogue. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *kind; /* for programs */
    char *origin;     /* where the column appears */
    char *meaning;
    const char *cpus;
} CtGloss;

/* False for a name that is no such column. Letter case does not matter. */
bool ct_glossary_find(const char *name, CtGloss *gloss);

void ct_gloss_clear(CtGloss *gloss);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtGloss, ct_gloss_clear)
