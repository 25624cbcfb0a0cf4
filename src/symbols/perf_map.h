/* Follows a /tmp/perf-PID.map, which has a line for each function: "START SIZE NAME". Some runtimes add to
 * it, and others write all of it again. It has no times, so lines are dated by the file's. */
#pragma once

#include "symbols/jit_owner.h"

/* How far it has been read. Start with zeros. */
typedef struct {
    struct stat seen;
    off_t offset;      /* after the last whole line */
    guint fingerprint; /* of the text before that */
    bool has_rest;     /* a line without its end is still to be announced */
    int failure;       /* the errno of the latest attempt to open it, or 0 */
} CtPerfMap;

/* Announces what is new. */
void ct_perf_map_read(CtPerfMap *map, CtJitOwner *owner, CtAnnounce *announce, void *data);
