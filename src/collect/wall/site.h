/* A place that wall-clock time is charged to: a thread, its code and its stack. A sample's stack may become
 * known only later, and charges wait for that. Sites are reference-counted, and NULL may be acquired and
 * released. */
#pragma once

#include "ingest/ingest.h"

typedef struct CtWallSite CtWallSite;

/* What the sites of one run share. */
typedef struct {
    CtWriter *writer;
    CtIngest *ingest;
    CtId event;
    GHashTable *waiting; /* the set of sites whose stacks are not known yet */
} CtWallSites;

void ct_wall_sites_init(CtWallSites *sites, CtWriter *writer, CtIngest *ingest, CtId event);
void ct_wall_sites_clear(CtWallSites *sites);

/* Gives the sample to ingest, whose answer goes in `waits`. If ingest drops it, so are the site's charges. */
CtWallSite *ct_wall_site_new(CtWallSites *sites, CtRawSample *sample, uint32_t flags, bool *waits);

/* For code that is not known, and has no stack. It is taken to be in the region of `near`, unless that is
 * NULL.
 */
CtWallSite *ct_wall_site_new_at(CtWallSites *sites, CtId thread, CtId location, CtState state,
                                const CtWallSite *near);

CtWallSite *ct_wall_site_acquire(CtWallSite *site);
void ct_wall_site_release(CtWallSite *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtWallSite, ct_wall_site_release)

/* Makes `*holder` hold `site` instead. */
void ct_wall_site_set(CtWallSite **holder, CtWallSite *site);

/* Whether it was seen while collection was paused. */
bool ct_wall_site_is_paused(const CtWallSite *site);

bool ct_wall_site_equal(const CtWallSite *one, const CtWallSite *other);

/* `value` nanoseconds of the time from `from` to `to`, which are equal for a sample. */
typedef struct {
    uint64_t from, to;
    uint64_t value;
    CtState state; /* CT_STATE_NONE for that of the site's own wait */
} CtWallCharge;

void ct_wall_site_charge(CtWallSite *site, CtWallCharge charge);
