/* Gives a new result a temporary name and then its own, and keeps the `.old` one. Private to result/. */
#pragma once

#include <sys/types.h>

#include "result/schema.h"

/* The absolute name that a result written to `path` gets, with links followed. NULL if something is in
 * the way: see ct_replacement_check. The caller frees it. */
char *ct_placement_destination(const char *path, GError **error);

/* Creates an empty file of mode 0600 beside `destination`. The caller frees its name. */
char *ct_placement_create_draft(const char *destination, GError **error);

/* Which file something is, whatever it comes to be called. All zero for none. */
typedef struct {
    dev_t device;
    ino_t inode;
} CtFileIdentity;

typedef struct {
    CtFileIdentity result;
    CtFileIdentity journal;
} CtPlaced;

/* Moves the draft to `destination`, and what was there to DESTINATION.old if it is worth keeping, each with
 * any journal. job_step.h says what differs between the steps of a job. */
bool ct_placement_publish(const char *draft, const char *destination, CtPlaced *placed, GError **error);

/* The name that a published result has now: `destination` or, once another has taken that, DESTINATION.old
 * or its step's own. NULL if it is none of them. The caller frees it. */
char *ct_placement_find(const char *destination, const CtPlaced *placed);

/* Creates an empty file to save a result in that has lost its name. The caller frees the new one. */
char *ct_placement_create_copy(const char *destination, GError **error);

/* Removes a published result's journal, unless it has something to roll back. */
void ct_placement_drop_journal(const char *destination, const CtPlaced *placed);
