/* One event or metric of the catalogue, whichever source it came from. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CT_SOURCE_KERNEL_TABLES,
    CT_SOURCE_LIBPFM,
    CT_SOURCE_OWN, /* data/ */
    CT_SOURCE_GENERIC,
    CT_SOURCE_SYSFS,
    CT_SOURCE_TRACEFS,
} CtEntrySource;

/* Stored by value. */
typedef enum {
    CT_PRECISION_NONE,
    CT_PRECISION_OPTIONAL, /* with :p */
    CT_PRECISION_REQUIRED, /* it counts only with :p */
    CT_PRECISION_ALWAYS,   /* the kernel counts it at the instruction itself */
} CtPrecision;

/* No string is NULL; what is not known is "". */
typedef struct {
    const char *name;
    const char *key; /* what it is found by: see ct_name_key */
    const char *pmu; /* "cpu" for any core PMU; a family of boxes has no number: "uncore_imc" */
    /* An event's terms, "event=0xa3,umask=0x6"; for libpfm4's, the name that it encodes; a metric's formula.
     */
    const char *definition;
    const char *description;
    const char *details;
    const char *counters;
    const char *errata;
    const char *scale_unit; /* a factor and then a unit: "64Bytes", "100%" */
    const char *threshold;  /* a formula that is true where a metric deserves attention */
    uint64_t period;        /* the vendor's sample-after value, or 0 */
    CtEntrySource source;
    CtPrecision precision;
    bool is_metric;
    bool is_obsolete; /* deprecated, or only another name for an event */
} CtEntry;

/* Vendors, perf and libpfm4 differ in letter case and in where they write '.', ':' or '_'. A key is the name
 * in capitals with '_' for all of those, and for '-' and ' '. The caller frees it. */
char *ct_name_key(const char *name);

/* Whether `key` is `family`, or `family` and further words. NULL is every family. */
bool ct_key_is_in(const char *key, const char *family);

/* Whether two names differ in no more than letter case, spaces, '-' and '_'. */
bool ct_same_letters(const char *a, const char *b);

/* An array that owns its CtEntry pointers. */
GPtrArray *ct_entries_new(void);

/* Adds a copy. NULL strings become "", and a NULL key is made from the name. */
void ct_entries_add(GPtrArray *entries, const CtEntry *entry);

/* Whether a PMU other than the core's has an interrupt to take a sample with. */
bool ct_is_sampling_pmu(const char *name);

bool ct_entry_is_core(const CtEntry *entry);
bool ct_entry_can_sample(const CtEntry *entry);

/* The factor of `scale_unit`, or 1. `unit` is set to the rest of it. */
double ct_entry_scale(const CtEntry *entry, const char **unit);
