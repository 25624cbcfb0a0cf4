/* The CPUs that the catalogue knows: those in data/cpus.ini, and those that an import adds. */
#pragma once

#include "events/models/store.h"

/* No string is NULL; what a CPU lacks is "". data/cpus.ini describes the members. */
typedef struct {
    char *name;
    char *title;
    char *ids;
    char *table;
    char *libpfm;
    char *uncore;
    char *events;
    GStrv wrong;
    GStrv aliases;
    const char *vendor; /* "intel", "amd", "arm" or "" */
    bool is_imported;   /* the store has its table */
    bool is_local;      /* stands for this machine, and so has sysfs's events too */
} CtModel;

/* An array that owns its CtModel pointers. */
GPtrArray *ct_models_load(const CtStore *store);

/* NULL if no model has this CPU id. */
const CtModel *ct_models_find_id(const GPtrArray *models, const CtStore *store, const char *id);

/* By a short name, in any letter case and with any punctuation, or by a CPU id. */
const CtModel *ct_models_find(const GPtrArray *models, const CtStore *store, const char *name,
                              GError **error);

/* Whether a CPU id matches a model's `ids`. */
bool ct_cpu_id_matches(const char *ids, const char *id);

/* An id of the kernel's tables as such a pattern: an Arm id then stands for every revision of its part. The
 * caller frees it. */
char *ct_cpu_id_pattern(const char *id);
