#include "analysis/runs/time_axis.h"

#include "analysis/runs/job.h"
#include "base/notes.h"
#include "base/text.h"

#define CLOCKS_NOTE "The ranks share one time axis, which is only as good as the hosts' clocks agree."

enum {
    LISTED_HOSTS = 3,
};

typedef struct {
    CtId run;
    uint64_t start;
} Start;

typedef struct {
    CtJobs *jobs;
    GArray *members;
    GPtrArray *starts; /* for each result, an array of Start */
} Axis;

typedef struct {
    double start;
    double end;
} Extent;

static void move_runs(CtResult *result, guint index, void *data)
{
    const GArray *starts = ((const Axis *)data)->starts->pdata[index];
    for (guint i = 0; i < starts->len; i++) {
        const Start *start = &g_array_index(starts, Start, i);
        if (start->run <= ct_result_count(result, CT_RUNS))
            ct_result_set_run_start(result, start->run, start->start);
    }
}

static void free_axis(void *data)
{
    Axis *axis = data;
    g_ptr_array_unref(axis->starts);
    g_array_unref(axis->members);
    ct_jobs_free(axis->jobs);
    g_free(axis);
}

static const CtAmendment amendment = {move_runs, free_axis};

/* Of the members from `first` that are on its host. Gives the one after them. */
static const CtJobMember *measure_host(const CtJobMember *first, const CtJobMember *end, Extent *extent)
{
    *extent = (Extent){first->start, first->end};
    const CtJobMember *member = first;
    for (; member < end && member->host == first->host; member++)
        *extent = (Extent){MIN(extent->start, member->start), MAX(extent->end, member->end)};
    return member;
}

static bool overlap(Extent a, Extent b)
{
    return a.start <= b.end && b.start <= a.end;
}

/* A job's ranks run together, so a host whose ranks seem to have run apart from those of the first host has a
 * wrong clock. They are taken to have started when those did. */
static void place_job(Axis *axis, const CtJobMember *first, const CtJobMember *end, GPtrArray *apart)
{
    Extent reference, host;
    measure_host(first, end, &reference);
    double origin = reference.start;
    for (const CtJobMember *member = first; member < end;) {
        member = measure_host(member, end, &host);
        origin = overlap(host, reference) ? MIN(origin, host.start) : origin;
    }
    for (const CtJobMember *member = first; member < end;) {
        const CtJobMember *next = measure_host(member, end, &host);
        double ahead = overlap(host, reference) ? 0 : host.start - reference.start;
        if (ahead != 0)
            ct_notes_add(apart, "%s", member->host);
        for (; member < next; member++) {
            double start = CLAMP(member->start - ahead - origin, 0, (double)(G_MAXINT64 / 2));
            g_array_append_vals(axis->starts->pdata[member->index], &(Start){member->run, start}, 1);
        }
    }
}

static void place_jobs(Axis *axis, GPtrArray *notes)
{
    g_autoptr(GPtrArray) apart = ct_notes_new();
    const CtJobMember *members = (const CtJobMember *)axis->members->data;
    bool has_several_hosts = false;
    for (guint first = 0, end = 0; first < axis->members->len; first = end) {
        while (end < axis->members->len && members[end].job == members[first].job)
            end++;
        has_several_hosts |= members[first].host != members[end - 1].host;
        place_job(axis, members + first, members + end, apart);
    }
    g_autofree char *hosts = ct_text_list(apart, LISTED_HOSTS);
    if (apart->len > 0)
        ct_notes_add(notes,
                     CLOCKS_NOTE " By them, the ranks on %s ran at another time than the rest, so they are "
                                 "taken to have started together.",
                     hosts);
    else if (has_several_hosts)
        ct_notes_add(notes, CLOCKS_NOTE " 'clocktick record --analysis parallel' checks them.");
}

bool ct_time_axis_share(CtResults *results, GError **error)
{
    if (ct_results_amended(results, &amendment))
        return true;
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    for (guint index = 0; index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        ct_jobs_add(jobs, result, index);
    }
    Axis *axis = g_new(Axis, 1);
    axis->members = ct_jobs_members(jobs);
    axis->jobs = g_steal_pointer(&jobs);
    axis->starts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint index = 0; index < ct_results_count(results); index++)
        g_ptr_array_add(axis->starts, g_array_new(false, false, sizeof(Start)));
    place_jobs(axis, ct_results_notes(results));
    ct_results_amend(results, &amendment, axis);
    return true;
}

const GArray *ct_time_axis_members(const CtResults *results)
{
    return ((const Axis *)ct_results_amended(results, &amendment))->members;
}

void ct_time_axis_drop_note(CtResults *results)
{
    GPtrArray *notes = ct_results_notes(results);
    for (guint i = notes->len; i-- > 0;)
        if (g_str_has_prefix(notes->pdata[i], CLOCKS_NOTE))
            g_ptr_array_remove_index(notes, i);
}
