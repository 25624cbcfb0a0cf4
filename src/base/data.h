/* The files under data/, compiled in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

extern const char ct_data_allocators[], ct_data_categories[], ct_data_checks[], ct_data_cpus[],
    ct_data_equivalents[], ct_data_events[], ct_data_explanations[], ct_data_markers[], ct_data_metrics[],
    ct_data_pmus[], ct_data_routines[], ct_data_waiting[];

/* A reference to one of them, parsed; it must not be changed. An indented line continues the one before. */
GKeyFile *ct_data_load(const char *text);

/* A value as it is written, or NULL. The caller frees it. */
char *ct_data_value(GKeyFile *file, const char *group, const char *key);

/* A value's words; none if it is absent. */
GStrv ct_data_words(GKeyFile *file, const char *group, const char *key);

/* Whether one of a value's words, as a pattern with * and ?, fits the name in any letter case. */
bool ct_data_lists(GKeyFile *file, const char *group, const char *key, const char *name);

/* A value as a regular expression, in which spaces mean nothing; or NULL. */
GRegex *ct_data_regex(GKeyFile *file, const char *group, const char *key);
