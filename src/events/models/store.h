/* The imported kernel tables: one SQLite file in the user's data directory, replaced whole by each import. */
#pragma once

#include "events/entry.h"

typedef struct CtStore CtStore;

/* A line of the kernel's mapfile.csv. */
typedef struct {
    char *table;
    char *ids; /* a regular expression; "" for a system-on-chip's table, which no CPU id selects */
} CtTableUse;

/* Where the store is. The caller frees it. */
char *ct_store_path(void);

/* Where nothing has been imported, this gives a store that holds nothing. */
CtStore *ct_store_open(GError **error);

/* Starts a store that takes the old one's place on ct_store_commit. Freed before that, it leaves no trace. */
CtStore *ct_store_create(GError **error);
void ct_store_add_use(CtStore *store, const char *table, const char *ids);
void ct_store_add_entry(CtStore *store, const char *table, const CtEntry *entry);
bool ct_store_commit(CtStore *store, GError **error);

void ct_store_free(CtStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtStore, ct_store_free)

/* Of CtTableUse, in the order that they are to be tried. */
const GArray *ct_store_uses(const CtStore *store);

/* Adds a table's entries whose keys are in `family` (see ct_key_is_in). */
void ct_store_collect(CtStore *store, const char *table, const char *family, bool only_metrics,
                      GPtrArray *entries);

/* Adds the PMUs of a table's events, as strings that the array is to free. */
void ct_store_collect_pmus(CtStore *store, const char *table, GPtrArray *names);

/* False if any read so far has found the file damaged. */
bool ct_store_check(const CtStore *store, GError **error);
