#include "analysis/page/rank_sum.h"

#include <math.h>

#include "analysis/runs/repeats.h"
#include "analysis/tally/phase_shares.h"
#include "result/summing.h"

enum {
    /* Runs are kept apart if they are so few, or have so few samples and blocks, which come to some 10 MB. */
    FEW_RUNS = 8,
    FEW_FACTS = 500 * 1000,
    STRIP_ROWS = 256,
};

/* One of the results, and what its ids become. */
typedef struct {
    CtResult *result;
    const CtPhaseMap *map; /* or NULL */
    CtId *threads;
    CtId *names;
} Source;

typedef struct {
    const Source *source;
    CtId event;
} Member;

/* An event of the sum. */
typedef struct {
    CtEvent event;
    CtId id;
    GArray *members;
    bool is_timeless; /* its intervals place it in time, so it is summed once and kept */
    GArray *sums;     /* CtMeasurement, or NULL */
} Joined;

typedef struct {
    const Joined *joined;
    const Member *member;
    const CtPhaseMap *map; /* NULL unless phases are asked for */
    double weight;
    CtMeasurementVisitor *visit;
    void *data;
} Scan;

static void visit_converted(const CtMeasurement *measurements, size_t count, void *data)
{
    const Scan *scan = data;
    const Source *source = scan->member->source;
    CtId run = ct_result_event(source->result, scan->member->event)->run;
    CtMeasurement strip[STRIP_ROWS];
    CtId cluster = 0;
    guint phase = 0;
    for (size_t i = 0; i < count; i++) {
        const CtMeasurement *from = &measurements[i];
        if (scan->map && (!from->cluster || from->cluster != cluster))
            phase = ct_phase_map_find(scan->map, run, from);
        cluster = from->cluster;
        CtMeasurement *to = &strip[i % STRIP_ROWS];
        *to = *from;
        to->event = scan->joined->id;
        to->value = scan->weight == 1 ? from->value : llround((double)from->value * scan->weight);
        to->thread = source->threads[from->thread];
        to->region = source->names[from->region];
        to->data = source->names[from->data];
        to->cpu = to->socket = 0;
        to->cluster = phase;
        if (i + 1 == count || (i + 1) % STRIP_ROWS == 0)
            scan->visit(strip, i % STRIP_ROWS + 1, scan->data);
    }
}

/* The sum has no stretches by which to divide an OS counter between phases, so each rank's is divided here.
 */
static void scan_shares(const Scan *scan)
{
    g_autoptr(GArray) shares = ct_phase_shares(scan->map, scan->member->source->result, scan->member->event);
    for (guint i = 0; i < shares->len; i++) {
        const CtPhaseShare *share = &g_array_index(shares, CtPhaseShare, i);
        CtMeasurement part = {scan->joined->id, share->reading.time, share->reading.span,
                              llround((double)share->reading.value * scan->weight), .cluster = share->phase};
        scan->visit(&part, 1, scan->data);
    }
}

static void scan_members(const Joined *joined, uint64_t from, uint64_t to, CtMembers ignored,
                         CtMeasurementVisitor *visit, void *data)
{
    for (guint i = 0; i < joined->members->len; i++) {
        const Member *member = &g_array_index(joined->members, Member, i);
        CtResult *result = member->source->result;
        const CtEvent *event = ct_result_event(result, member->event);
        Scan scan = {joined,
                     member,
                     ignored & CT_MEMBER(cluster) ? NULL : member->source->map,
                     joined->event.scale > 0 ? ct_event_weight(result, event) / joined->event.scale : 0,
                     visit,
                     data};
        if (event->is_background && event->kind == CT_EVENT_AMOUNTS && scan.map)
            scan_shares(&scan);
        else
            ct_result_scan(result, member->event, from, to, visit_converted, &scan);
    }
}

static void add_to_sums(const CtMeasurement *measurements, size_t count, void *summing)
{
    ct_summing_add(summing, measurements, count);
}

static void scan_joined(uint64_t from, uint64_t to, CtMembers ignored, CtMeasurementVisitor *visit,
                        void *visit_data, void *data)
{
    Joined *joined = data;
    if (!joined->is_timeless) {
        scan_members(joined, from, to, ignored, visit, visit_data);
        return;
    }
    if (!joined->sums) {
        g_autoptr(CtSumming) summing = ct_summing_new();
        scan_members(joined, 0, G_MAXUINT64, 0, add_to_sums, summing);
        joined->sums = g_array_new(FALSE, FALSE, sizeof(CtMeasurement));
        for (CtMeasurement sum; ct_summing_next(summing, &sum);) {
            sum.event = joined->id;
            g_array_append_val(joined->sums, sum);
        }
    }
    if (joined->sums->len > 0)
        visit((const CtMeasurement *)joined->sums->data, joined->sums->len, visit_data);
}

static void free_joined(void *data)
{
    Joined *joined = data;
    g_array_unref(joined->members);
    g_clear_pointer(&joined->sums, g_array_unref);
    g_free(joined);
}

static void free_source(void *data)
{
    Source *source = data;
    g_free(source->threads);
    g_free(source->names);
    g_free(source);
}

typedef struct {
    CtResult *sum;
    GHashTable *events; /* Joined, by what they have in common */
    GHashTable *names;  /* ids, by text */
} Building;

static void add_event(const Building *building, const Source *source, CtId id)
{
    const CtEvent *event = ct_result_event(source->result, id);
    if (event->is_level || event->kind == CT_EVENT_TRANSITIONS || event->coverage == 0 ||
        ct_event_is_left_out(source->result, event))
        return;
    g_autofree char *identity =
        g_strdup_printf("%d %d %d %s", event->kind, event->method, event->skid, event->name);
    Joined *joined = g_hash_table_lookup(building->events, identity);
    if (!joined) {
        joined = g_new(Joined, 1);
        *joined = (Joined){*event, .members = g_array_new(FALSE, FALSE, sizeof(Member))};
        joined->event.run = 1;
        joined->event.coverage = 1;
        joined->event.is_background = false;
        joined->is_timeless = (event->method == CT_METHOD_EXACT || event->method == CT_METHOD_SIMULATED ||
                               event->kind == CT_EVENT_PATHS) &&
                              event->kind != CT_EVENT_INTERVALS && event->kind != CT_EVENT_COURSE;
        joined->id = ct_result_derive_event(building->sum, &joined->event,
                                            (CtEventSource){scan_joined, joined, free_joined});
        g_hash_table_insert(building->events, g_steal_pointer(&identity), joined);
    }
    g_array_append_vals(joined->members, &(Member){source, id}, 1);
}

static Source *add_source(const Building *building, CtResult *result, const CtPhaseMap *map)
{
    Source *source = g_new(Source, 1);
    *source = (Source){result, map, g_new0(CtId, ct_result_count(result, CT_THREADS) + 1),
                       g_new0(CtId, ct_result_count(result, CT_NAMES) + 1)};
    g_autofree CtId *seen = g_new0(CtId, ct_result_count(result, CT_RUNS) + 1);
    for (CtId id = 1; id <= ct_result_count(result, CT_THREADS); id++) {
        const CtThread *thread = ct_result_thread(result, id);
        CtId place = source->threads[id] = ++seen[thread->run];
        if (place > ct_result_count(building->sum, CT_THREADS))
            ct_result_derive_thread(building->sum,
                                    &(CtThread){1, 1, (int32_t)place, thread->process_name, thread->name});
    }
    for (CtId id = 1; id <= ct_result_count(result, CT_NAMES); id++) {
        const char *text = ct_result_name(result, id);
        if (!g_hash_table_contains(building->names, text))
            g_hash_table_insert(building->names, (void *)text,
                                GUINT_TO_POINTER(ct_result_derive_name(building->sum, text)));
        source->names[id] = GPOINTER_TO_UINT(g_hash_table_lookup(building->names, text));
    }
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++)
        add_event(building, source, id);
    return source;
}

/* How many runs there are; 0 unless all are ranks, and either all or none are exact. `end` is when the last
 * ended. */
static guint count_ranks(CtResults *results, bool *are_exact, uint64_t *end)
{
    guint ranks = 0, exact = 0;
    for (guint index = 0; index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, NULL);
        for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++) {
            const CtRun *run = ct_result_run(result, id);
            bool is_exact = ct_result_event_of_kind(result, id, CT_EVENT_BLOCKS);
            if (run->rank < 0 || run->repetition > 0 ||
                (is_exact && !ct_result_event_of_kind(result, id, CT_EVENT_INTERVALS)))
                return 0;
            ranks++;
            exact += is_exact;
            *end = MAX(*end, ct_result_run_start(result, id) + run->duration);
        }
    }
    *are_exact = exact > 0;
    return exact == 0 || exact == ranks ? ranks : 0;
}

bool ct_rank_sum_is_needed(CtResults *results, double samples)
{
    bool are_exact = false;
    guint ranks = count_ranks(results, &are_exact, &(uint64_t){0});
    double blocks =
        are_exact ? (double)ranks * ct_result_count(ct_results_get(results, 0, NULL), CT_LOCATIONS) : 0;
    return ranks > FEW_RUNS && samples + blocks > FEW_FACTS;
}

CtRankSum *ct_rank_sum_new(CtResults *results, const CtPhases *phases)
{
    const CtResult *first = ct_results_get(results, 0, NULL);
    CtRun run = *ct_result_first_run(first);
    guint ranks = count_ranks(results, &(bool){false}, &run.duration);
    run.rank = -1;
    run.host = "all";
    g_autoptr(GHashTable) events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    Building building = {ct_result_new_beside(first), events, names};
    ct_result_derive_run(building.sum, &run);
    GPtrArray *sources = g_ptr_array_new_with_free_func(free_source);
    g_datalist_set_data_full(ct_result_derived(building.sum), "ranks", sources,
                             (GDestroyNotify)g_ptr_array_unref);
    for (guint index = 0; index < ct_results_count(results); index++)
        g_ptr_array_add(sources, add_source(&building, ct_results_get(results, index, NULL),
                                            phases ? phases->maps[index] : NULL));

    CtRankSum *sum = g_new(CtRankSum, 1);
    *sum = (CtRankSum){ct_results_new_of(building.sum), ct_phase_map_new(building.sum), ranks};
    for (guint phase = 1; phases && phase <= phases->count; phase++)
        ct_phase_map_set_cluster(sum->map, 1, phase, phase);
    return sum;
}

void ct_rank_sum_free(CtRankSum *sum)
{
    ct_results_free(sum->results);
    ct_phase_map_free(sum->map);
    g_free(sum);
}
