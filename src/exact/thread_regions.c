#include "exact/thread_regions.h"

#include "base/clock.h"
#include "base/order.h"

/* Samples are never this late. */
static const uint64_t MEMORY = 5 * CT_NS_PER_SECOND;

typedef struct {
    uint64_t time;
    CtId region;
} Change;

struct CtThreadRegions {
    CtRunRegions *run;
    CtNesting nesting;
    bool is_paused;
    GArray *changes; /* never empty. The first stands for all earlier times too */
};

void ct_run_regions_clear(CtRunRegions *run)
{
    g_clear_pointer(&run->names, ct_region_names_free);
    g_clear_pointer(&run->tree, g_free);
}

static CtRegionTree *tree_of(CtRunRegions *run)
{
    if (!run->tree) {
        run->tree = g_new0(CtRegionTree, 1);
        run->names = ct_region_names_new(run->tree, run->writer);
    }
    return run->tree;
}

static const Change *change_at(const CtThreadRegions *regions, uint64_t time)
{
    const Change *changes = (const Change *)regions->changes->data;
    return changes + CT_PARTITION_POINT(i, regions->changes->len - 1, changes[i + 1].time <= time);
}

static void add_change(CtThreadRegions *regions, uint64_t time)
{
    Change change = {time, regions->is_paused ? CT_PAUSED : 0};
    if (!regions->is_paused && regions->nesting.region)
        change.region = ct_region_names_id(regions->run->names, regions->nesting.region);
    g_array_append_val(regions->changes, change);
    const Change *first = (const Change *)regions->changes->data;
    if (first[regions->changes->len / 2].time + MEMORY < time)
        g_array_remove_range(regions->changes, 0, regions->changes->len / 2);
}

CtThreadRegions *ct_thread_regions_new(CtRunRegions *run, bool is_paused, bool was_forked)
{
    CtThreadRegions *regions = g_new(CtThreadRegions, 1);
    *regions = (CtThreadRegions){
        run, {.was_forked = was_forked}, is_paused, g_array_new(false, false, sizeof(Change))};
    add_change(regions, 0);
    return regions;
}

void ct_thread_regions_free(CtThreadRegions *regions)
{
    g_array_unref(regions->changes);
    g_free(regions);
}

bool ct_thread_regions_follow(CtThreadRegions *regions, const CtIntervalCut *marker)
{
    bool has_entered = false;
    if (marker->action == CT_MARKER_BEGIN)
        has_entered =
            ct_nesting_begin(&regions->nesting, tree_of(regions->run), marker->name, marker->length);
    else if (marker->action == CT_MARKER_END)
        ct_nesting_end(&regions->nesting, tree_of(regions->run), marker->name, marker->length);
    else
        regions->is_paused = marker->action == CT_MARKER_PAUSE;
    add_change(regions, marker->time);
    return has_entered;
}

void ct_thread_regions_end(CtThreadRegions *regions)
{
    ct_nesting_abandon(&regions->nesting, regions->run->tree);
}

CtId ct_thread_regions_current(const CtThreadRegions *regions)
{
    return g_array_index(regions->changes, Change, regions->changes->len - 1).region;
}

CtId ct_thread_regions_at(const CtThreadRegions *regions, uint64_t time)
{
    return change_at(regions, time)->region;
}
