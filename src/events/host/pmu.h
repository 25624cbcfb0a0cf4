/* This machine's PMUs, as sysfs describes them. CLOCKTICK_SYSFS in the environment stands in for /sys. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "events/models/model.h"

typedef struct {
    char *name;
    uint32_t type;
    bool is_core;
    bool is_uncore;
    GArray
        *cpus; /* of int: a core type's CPUs, or the one CPU of each socket that reads an uncore; or NULL */
    const CtModel *model; /* NULL for this machine's; another CPU's has only formats, from data/pmus.ini */
    GStrv aliases;        /* its named events; NULL for a model's */
} CtPmu;

/* An empty array that owns its CtPmu pointers. */
GPtrArray *ct_pmus_new(void);

/* An array that owns its CtPmu pointers, by name, with numbered boxes in their order. */
GPtrArray *ct_pmus_scan(void);

/* Whether the kernel drives the processor's own counters. */
bool ct_pmus_have_core(void);

/* Whether `name` means this PMU: "uncore_imc_0" answers to "uncore_imc", "imc" and "uncore_i*" too, and
 * every core PMU to "cpu". */
bool ct_pmu_answers_to(const CtPmu *pmu, const char *name);

/* False for the PMUs that have no interrupt to take a sample with. */
bool ct_pmu_can_sample(const CtPmu *pmu);

/* The trimmed text of a file such as ("format", "umask"), or NULL. The caller frees it. */
char *ct_pmu_read(const CtPmu *pmu, const char *folder, const char *file);

/* The same for a named event's "scale" or "unit". */
char *ct_pmu_read_about(const CtPmu *pmu, const char *alias, const char *aspect);

/* The same for a field's format, by its name in sysfs or libpfm4's letter for it. `pmu` may be NULL, and then
 * has only the whole config words. */
char *ct_pmu_find_format(const CtPmu *pmu, const char *key);

/* The names in "format" or "events", in order, without the files that only describe another. */
GStrv ct_pmu_list(const CtPmu *pmu, const char *folder);

/* The PMU's own spelling of an event name in any letter case, or NULL. The caller frees it. */
char *ct_pmu_find_alias(const CtPmu *pmu, const char *name);
