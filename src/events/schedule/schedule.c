/* The unit of scheduling is a name, so the core types or boxes that serve one event stay in step. A bundle is
 * an array of names that are to run together: a pair of braces, a formula's events, or one event alone. Only
 * at the end does a bundle become a group on each PMU. */
#include "events/schedule/schedule.h"

#include "base/notes.h"

typedef struct {
    const CtSelection *selection;
    CtFitTest *fits;
    void *data;
    GPtrArray *notes;
    GPtrArray *bundles;
    GPtrArray *parted; /* each set whose events could not be kept together, as a list */
} Scheduler;

static void release_array(void *array)
{
    g_ptr_array_unref(array);
}

static bool has_name(GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

static void add_name(GPtrArray *names, const char *name)
{
    if (!has_name(names, name))
        g_ptr_array_add(names, (char *)name);
}

static void add_names(GPtrArray *names, const GPtrArray *more)
{
    for (guint i = 0; i < more->len; i++)
        add_name(names, more->pdata[i]);
}

static char *join_names(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? "," : "", (const char *)names->pdata[i]);
    return g_string_free(text, false);
}

/* In the order of the names, but for the one event that has to lead. */
static GPtrArray *specs_named(const Scheduler *scheduler, const GPtrArray *names)
{
    const GPtrArray *all = scheduler->selection->specs;
    GPtrArray *specs = g_ptr_array_new();
    for (guint n = 0; n < names->len; n++)
        for (guint i = 0; i < all->len; i++)
            if (g_str_equal(((const CtEventSpec *)all->pdata[i])->name, names->pdata[n]))
                g_ptr_array_insert(specs, ct_spec_is_slots(all->pdata[i]) ? 0 : -1, all->pdata[i]);
    return specs;
}

static int first_cpu(const CtEventSpec *spec)
{
    return spec->cpus ? g_array_index(spec->cpus, int, 0) : -1;
}

/* An event that needs no counter joins the core events that run on the same CPUs. */
static bool go_together(const CtEventSpec *a, const CtEventSpec *b)
{
    if (ct_spec_needs_counter(a) && ct_spec_needs_counter(b))
        return g_str_equal(a->pmu, b->pmu);
    return !a->is_uncore && !b->is_uncore && first_cpu(a) == first_cpu(b);
}

/* Takes the first spec out of `specs`, with all that can be in a group with it. */
static GPtrArray *take_part(GPtrArray *specs)
{
    GPtrArray *part = g_ptr_array_new();
    const CtEventSpec *first = specs->pdata[0];
    for (guint i = 0; i < specs->len;) {
        if (go_together(first, specs->pdata[i]))
            g_ptr_array_add(part, g_ptr_array_remove_index(specs, i));
        else
            i++;
    }
    return part;
}

/* Pinned events never give up their counters, so everything has to fit beside them. */
static bool names_fit(const Scheduler *scheduler, GPtrArray *names)
{
    g_autoptr(GPtrArray) resident = g_ptr_array_copy(names, NULL, NULL);
    for (guint i = 0; i < scheduler->selection->specs->len; i++) {
        const CtEventSpec *spec = scheduler->selection->specs->pdata[i];
        if (spec->attr.pinned)
            add_name(resident, spec->name);
    }
    g_autoptr(GPtrArray) specs = specs_named(scheduler, resident);
    for (guint i = specs->len; i-- > 0;)
        if (!ct_spec_needs_counter(specs->pdata[i]))
            g_ptr_array_remove_index(specs, i);
    while (specs->len > 0) {
        g_autoptr(GPtrArray) part = take_part(specs);
        if (part->len > 1 && !scheduler->fits(part, scheduler->data))
            return false;
    }
    return true;
}

/* Adds `more` to the first of the arrays of names in `bins` that has room, or to a new one. */
static guint pack(const Scheduler *scheduler, GPtrArray *bins, const GPtrArray *more)
{
    guint index = 0;
    for (; index < bins->len; index++) {
        g_autoptr(GPtrArray) both = g_ptr_array_copy(bins->pdata[index], NULL, NULL);
        add_names(both, more);
        if (names_fit(scheduler, both))
            break;
    }
    if (index == bins->len)
        g_ptr_array_add(bins, g_ptr_array_new());
    add_names(bins->pdata[index], more);
    return index;
}

/* Returns how many bundles the names took. */
static guint add_bundles(Scheduler *scheduler, GPtrArray *names)
{
    GPtrArray *pieces = g_ptr_array_new_with_free_func(release_array);
    if (names->len > 0 && names_fit(scheduler, names))
        g_ptr_array_add(pieces, g_ptr_array_ref(names));
    else
        for (guint i = 0; i < names->len; i++)
            pack(scheduler, pieces, &(GPtrArray){&names->pdata[i], 1});
    guint count = pieces->len;
    g_ptr_array_extend_and_steal(scheduler->bundles, pieces);
    return count;
}

static GPtrArray *bundle_with(const GPtrArray *bundles, const char *name)
{
    for (guint i = 0; i < bundles->len; i++)
        if (has_name(bundles->pdata[i], name))
            return bundles->pdata[i];
    return NULL;
}

static void bundle_braces(Scheduler *scheduler)
{
    const GPtrArray *specs = scheduler->selection->specs;
    for (unsigned group = 1; group <= scheduler->selection->groups; group++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (guint i = 0; i < specs->len; i++) {
            const CtEventSpec *spec = specs->pdata[i];
            if (spec->group == group && !bundle_with(scheduler->bundles, spec->name))
                add_name(names, spec->name);
        }
        guint count = add_bundles(scheduler, names);
        g_autofree char *list = join_names(names);
        if (count > 1)
            ct_notes_add(scheduler->notes,
                         "the group {%s} would never run: it needs more counters than are free (a watchdog "
                         "or another profiler may hold some). It was split into %u groups.",
                         list, count);
    }
}

static bool is_of_slots(const CtEventSpec *spec)
{
    return ct_spec_is_slots(spec) || ct_spec_is_slots_fraction(spec);
}

/* Those of a set's events that are not running all the time anyway. A fraction of the slots opens only behind
 * `slots`, and they all share one counter, so one of them brings the rest. */
static GPtrArray *names_that_take_turns(const Scheduler *scheduler, const GPtrArray *set)
{
    g_autoptr(GPtrArray) specs = specs_named(scheduler, set);
    GPtrArray *names = g_ptr_array_new();
    bool has_slots = false;
    for (guint i = 0; i < specs->len; i++) {
        const CtEventSpec *spec = specs->pdata[i];
        if (ct_spec_needs_counter(spec) && !spec->attr.pinned)
            add_name(names, spec->name);
        has_slots |= is_of_slots(spec);
    }
    const GPtrArray *all = scheduler->selection->specs;
    for (guint i = 0; has_slots && i < all->len; i++)
        if (is_of_slots(all->pdata[i]))
            add_name(names, ((const CtEventSpec *)all->pdata[i])->name);
    return names;
}

static bool has_all(GPtrArray *bundle, const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++)
        if (!has_name(bundle, names->pdata[i]))
            return false;
    return true;
}

/* Makes one bundle of the names and the first bundle that has each of them, if that fits. */
static bool merge(Scheduler *scheduler, const GPtrArray *names)
{
    for (guint i = 0; i < scheduler->bundles->len; i++)
        if (has_all(scheduler->bundles->pdata[i], names))
            return true;
    g_autoptr(GPtrArray) merged = g_ptr_array_new();
    g_autoptr(GPtrArray) absorbed = g_ptr_array_new();
    for (guint i = 0; i < names->len; i++) {
        GPtrArray *bundle = bundle_with(scheduler->bundles, names->pdata[i]);
        if (bundle && !g_ptr_array_find(absorbed, bundle, NULL)) {
            g_ptr_array_add(absorbed, bundle);
            add_names(merged, bundle);
        }
    }
    add_names(merged, names);
    if (!names_fit(scheduler, merged))
        return false;
    for (guint i = 0; i < absorbed->len; i++)
        g_ptr_array_remove(scheduler->bundles, absorbed->pdata[i]);
    g_ptr_array_add(scheduler->bundles, g_steal_pointer(&merged));
    return true;
}

/* An event is in one group of a run, but it may be in several runs. */
static void bundle_set(Scheduler *scheduler, const GPtrArray *set, bool multi_run)
{
    g_autoptr(GPtrArray) names = names_that_take_turns(scheduler, set);
    if (names->len < 2 || merge(scheduler, names))
        return;
    g_autofree char *list = join_names(names);
    bool fits_alone = names_fit(scheduler, names);
    for (guint i = names->len; !(multi_run && fits_alone) && i-- > 0;)
        if (bundle_with(scheduler->bundles, names->pdata[i]))
            g_ptr_array_remove_index(names, i);
    add_bundles(scheduler, names);
    if (!multi_run || !fits_alone)
        ct_notes_add(scheduler->parted, "%s", list);
}

/* The sets that can be whole go first, or one that cannot would scatter their events. Of that one, neighbours
 * are then joined where there is room, since they are the likeliest to be subtracted from each other. */
static void bundle_sets(Scheduler *scheduler, bool multi_run)
{
    const GPtrArray *sets = scheduler->selection->sets;
    g_autoptr(GPtrArray) too_large = g_ptr_array_new_with_free_func(release_array);
    for (guint i = 0; i < sets->len; i++) {
        g_autoptr(GPtrArray) names = names_that_take_turns(scheduler, sets->pdata[i]);
        if (names_fit(scheduler, names))
            bundle_set(scheduler, names, multi_run);
        else
            g_ptr_array_add(too_large, g_steal_pointer(&names));
    }
    for (guint i = 0; i < too_large->len; i++) {
        const GPtrArray *names = too_large->pdata[i];
        for (guint n = 0; n + 1 < names->len; n++)
            merge(scheduler, &(GPtrArray){names->pdata + n, 2});
        bundle_set(scheduler, names, multi_run);
    }
}

/* With several runs, what is in a group already may join another that has room, in another run. */
static void bundle_preferred_set(Scheduler *scheduler, const GPtrArray *set, bool multi_run)
{
    g_autoptr(GPtrArray) names = names_that_take_turns(scheduler, set);
    if (names->len < 2 || merge(scheduler, names) || !multi_run)
        return;
    GPtrArray *host = bundle_with(scheduler->bundles, names->pdata[names->len - 1]);
    add_names(names, host ?: &(GPtrArray){0});
    if (host && names_fit(scheduler, names))
        add_names(host, names);
    else if (!host && names_fit(scheduler, names))
        add_bundles(scheduler, names);
}

static void note_parted(const Scheduler *scheduler, bool multi_run)
{
    const char *apart = multi_run ? "runs" : "moments";
    if (scheduler->parted->len == 1)
        ct_notes_add(scheduler->notes,
                     "%s do not fit in one group, so a formula over them compares different %s.",
                     (const char *)scheduler->parted->pdata[0], apart);
    else if (scheduler->parted->len > 1)
        ct_notes_add(scheduler->notes,
                     "the events of some formulas do not fit in one group, so those compare different %s. "
                     "--dry-run shows the groups.",
                     apart);
}

static void bundle_the_rest(Scheduler *scheduler)
{
    for (guint i = 0; i < scheduler->selection->specs->len; i++) {
        const CtEventSpec *spec = scheduler->selection->specs->pdata[i];
        if (bundle_with(scheduler->bundles, spec->name))
            continue;
        GPtrArray *bundle = g_ptr_array_new();
        add_name(bundle, spec->name);
        g_ptr_array_add(scheduler->bundles, bundle);
    }
}

static void add_groups(const Scheduler *scheduler, const GPtrArray *names, unsigned *groups, GPtrArray *pass)
{
    g_autoptr(GPtrArray) specs = specs_named(scheduler, names);
    while (specs->len > 0) {
        g_autoptr(GPtrArray) part = take_part(specs);
        unsigned group = part->len > 1 ? ++*groups : 0;
        for (guint i = 0; i < part->len; i++) {
            CtEventSpec *spec = g_memdup2(part->pdata[i], sizeof *spec);
            spec->group = group;
            if (i > 0)
                spec->attr.pinned = spec->attr.exclusive = false;
            g_ptr_array_add(pass, spec);
        }
    }
}

/* Keeps to the order that the events were asked for in, as far as groups allow. */
static GPtrArray *make_pass(const Scheduler *scheduler, const GPtrArray *bundles)
{
    GPtrArray *pass = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) placed = g_ptr_array_new();
    unsigned groups = 0;
    for (guint i = 0; i < scheduler->selection->specs->len; i++) {
        const char *name = ((const CtEventSpec *)scheduler->selection->specs->pdata[i])->name;
        const GPtrArray *bundle = has_name(placed, name) ? NULL : bundle_with(bundles, name);
        if (!bundle)
            continue;
        guint before = placed->len;
        add_names(placed, bundle);
        add_groups(scheduler, &(GPtrArray){placed->pdata + before, placed->len - before}, &groups, pass);
    }
    return pass;
}

static void make_passes(const Scheduler *scheduler, GPtrArray *passes)
{
    enum {
        EVERY_RUN = -1
    };
    const GPtrArray *bundles = scheduler->bundles;
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(release_array);
    g_autofree int *run_of = g_new(int, bundles->len);
    for (guint i = 0; i < bundles->len; i++) {
        g_autoptr(GPtrArray) scarce = names_that_take_turns(scheduler, bundles->pdata[i]);
        run_of[i] = scarce->len > 0 ? (int)pack(scheduler, runs, scarce) : EVERY_RUN;
    }
    for (int run = 0; run < MAX((int)runs->len, 1); run++) {
        g_autoptr(GPtrArray) its = g_ptr_array_new();
        for (guint i = 0; i < bundles->len; i++)
            if (run_of[i] == run || run_of[i] == EVERY_RUN)
                g_ptr_array_add(its, bundles->pdata[i]);
        g_ptr_array_add(passes, make_pass(scheduler, its));
    }
}

GPtrArray *ct_schedule(const CtSelection *selection, bool multi_run, CtFitTest *fits, void *data,
                       GPtrArray *notes)
{
    g_autoptr(GPtrArray) bundles = g_ptr_array_new_with_free_func(release_array);
    g_autoptr(GPtrArray) parted = ct_notes_new();
    Scheduler scheduler = {selection, fits, data, notes, bundles, parted};
    bundle_braces(&scheduler);
    bundle_sets(&scheduler, multi_run);
    for (guint i = 0; i < selection->preferred_sets->len; i++)
        bundle_preferred_set(&scheduler, selection->preferred_sets->pdata[i], multi_run);
    note_parted(&scheduler, multi_run);
    bundle_the_rest(&scheduler);
    GPtrArray *passes = g_ptr_array_new_with_free_func(release_array);
    if (multi_run)
        make_passes(&scheduler, passes);
    else
        g_ptr_array_add(passes, make_pass(&scheduler, bundles));
    return passes;
}
