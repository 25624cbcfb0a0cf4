#include "collect/wall/site.h"

struct CtWallSite {
    CtWallSites *sites;
    CtMeasurement place;
    uint32_t flags;
    bool is_known;
    bool is_paused;
    GArray *charges; /* that wait for it to be; or NULL */
};

void ct_wall_sites_init(CtWallSites *sites, CtWriter *writer, CtIngest *ingest, CtId event)
{
    *sites = (CtWallSites){writer, ingest, event,
                           g_hash_table_new_full(NULL, NULL, (GDestroyNotify)ct_wall_site_release, NULL)};
}

void ct_wall_sites_clear(CtWallSites *sites)
{
    g_hash_table_unref(sites->waiting);
}

/* The part of its value for which collection was not paused. */
static uint64_t collected_value(CtIngest *ingest, const CtWallCharge *charge)
{
    uint64_t span = MAX(charge->to - charge->from, 1);
    uint64_t unpaused = ct_ingest_unpaused(ingest, charge->from, charge->from + span);
    return unpaused == span ? charge->value
                            : (uint64_t)((double)charge->value * (double)unpaused / (double)span);
}

static void write_charge(const CtWallSite *site, const CtWallCharge *charge)
{
    CtMeasurement measurement = site->place;
    measurement.event = site->sites->event;
    measurement.time = charge->to;
    measurement.span = charge->to - charge->from;
    measurement.value = (int64_t)collected_value(site->sites->ingest, charge);
    if (measurement.value == 0)
        return;
    if (charge->state)
        measurement.state = charge->state;
    else
        measurement.flags |= site->flags;
    if (measurement.state != CT_STATE_RUNNING)
        measurement.cpu = measurement.socket = 0;
    ct_writer_add_measurement(site->sites->writer, &measurement);
}

static void take_place(const CtMeasurement *measurement, void *data)
{
    CtWallSite *site = data;
    site->place = *measurement;
    site->is_known = true;
    g_autoptr(GArray) charges = g_steal_pointer(&site->charges);
    if (!charges)
        return;
    for (guint i = 0; i < charges->len; i++)
        write_charge(site, &g_array_index(charges, CtWallCharge, i));
    g_hash_table_remove(site->sites->waiting, site);
}

CtWallSite *ct_wall_site_new(CtWallSites *sites, CtRawSample *sample, uint32_t flags, bool *waits)
{
    CtWallSite *site = g_rc_box_new(CtWallSite);
    *site = (CtWallSite){sites, .flags = flags};
    site->is_paused = ct_ingest_unpaused(sites->ingest, sample->time, sample->time + 1) == 0;
    sample->observer = (CtSampleObserver){take_place, site};
    *waits = ct_ingest_sample(sites->ingest, sample);
    if (*waits) {
        site->charges = g_array_new(false, false, sizeof(CtWallCharge));
        g_hash_table_add(sites->waiting, ct_wall_site_acquire(site));
    }
    return site;
}

CtWallSite *ct_wall_site_new_at(CtWallSites *sites, CtId thread, CtId location, CtState state,
                                const CtWallSite *near)
{
    CtMeasurement place = {
        .thread = thread, .location = location, .state = state, .region = near ? near->place.region : 0};
    CtWallSite *site = g_rc_box_new(CtWallSite);
    *site = (CtWallSite){sites, place, .is_known = true};
    return site;
}

CtWallSite *ct_wall_site_acquire(CtWallSite *site)
{
    return site ? g_rc_box_acquire(site) : NULL;
}

static void clear_site(void *data)
{
    CtWallSite *site = data;
    g_clear_pointer(&site->charges, g_array_unref);
}

void ct_wall_site_release(CtWallSite *site)
{
    if (site)
        g_rc_box_release_full(site, clear_site);
}

void ct_wall_site_set(CtWallSite **holder, CtWallSite *site)
{
    ct_wall_site_acquire(site);
    ct_wall_site_release(*holder);
    *holder = site;
}

bool ct_wall_site_is_paused(const CtWallSite *site)
{
    return site && site->is_paused;
}

bool ct_wall_site_equal(const CtWallSite *one, const CtWallSite *other)
{
    const CtMeasurement *a = &one->place, *b = &other->place;
    return one == other || (one->is_known && other->is_known && one->flags == other->flags &&
                            a->thread == b->thread && a->location == b->location && a->stack == b->stack &&
                            a->stack_end == b->stack_end && a->state == b->state && a->region == b->region);
}

void ct_wall_site_charge(CtWallSite *site, CtWallCharge charge)
{
    if (charge.value > 0 && site->is_known)
        write_charge(site, &charge);
    else if (charge.value > 0 && site->charges)
        g_array_append_val(site->charges, charge);
}
