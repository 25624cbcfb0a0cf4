/* Something that measures a target, as a session drives it. Each function gets `self`. A run may have
 * several: see sources.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void *self;
    /* These two may be called from another thread than the rest, and must not wait for it. Without a delay,
     * `start` comes before the command is released. `stop` comes once, even if `start` never did. */
    void (*start)(void *self);
    void (*stop)(void *self);
    /* Gives ingest what has been measured, until `deadline` on ct_perf_now's clock. False once it has been
     * stopped and has nothing more. Only a run's first source is given time to wait. */
    bool (*feed)(void *self, uint64_t deadline);
    /* Brings its events in the result up to date, before each commit. */
    void (*account)(void *self, bool last);
    /* How many it has taken so far. NULL if it takes none. */
    uint64_t (*samples)(void *self);
    /* May be NULL. Nothing more will be asked of it, though the command may run on for long. */
    void (*release)(void *self);
} CtSource;
