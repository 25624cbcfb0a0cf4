/* Turns one object of the kernel's JSON tables into an entry. */
#pragma once

#include <jansson.h>

#include "events/entry.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Adds the event or metric to `entries`; an object that is neither adds nothing. `standard` maps the keys of
 * the architecture's standard events to their objects, and `pmus` is data/pmus.ini. A message names the
 * member that is wrong, but not the object. */
bool ct_json_entry_convert(json_t *record, GHashTable *standard, GKeyFile *pmus, GPtrArray *entries,
                           GError **error);

/* The name that an object gives itself, or NULL. */
const char *ct_json_entry_name(const json_t *record);
