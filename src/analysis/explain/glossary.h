/* What the columns mean that are neither events nor metrics of a CPU's catalogue. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *kind; /* for programs */
    char *origin;     /* where the column appears */
    char *meaning;
    const char *cpus;
} CtGlossaryEntry;

/* False for a name that is no such column. Letter case does not matter. */
bool ct_glossary_find(const char *name, CtGlossaryEntry *term);

/* Whether it is a column of `record --simulate`, letter for letter. */
bool ct_glossary_is_simulated(const char *name);

void ct_glossary_entry_clear(CtGlossaryEntry *term);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CtGlossaryEntry, ct_glossary_entry_clear)
