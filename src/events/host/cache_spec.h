/* The sizes and ways of the caches that are simulated, as in "L1=48K:12,L2=2M:16,LLC=32M:16". */
#pragma once

#include "events/host/caches.h"
#include "result/model.h"

typedef struct {
    struct {
        uint64_t size;
        unsigned ways;
    } levels[CT_HOST_CACHE_COUNT];
    bool is_host;     /* the user has changed none of them */
    unsigned sharers; /* the ranks that the last level was divided between, or 0 */
} CtCacheSpec;

/* This machine's, with what `text` says in their place. It may be NULL. If several `ranks` run on this host,
 * each has its part of the last level. */
bool ct_cache_spec_parse(const char *text, unsigned ranks, CtCacheSpec *spec, GError **error);

/* As a simulated event's encoding has it. The caller frees it. */
char *ct_cache_spec_to_string(const CtCacheSpec *spec);

/* False if it is not simulated. */
bool ct_cache_spec_of_event(const CtEvent *event, CtCacheSpec *spec);
