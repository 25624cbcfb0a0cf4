/* The page data's facts, and the stacks and stretches that they refer to. */
#include "analysis/page/build.h"

#include <math.h>

#include "analysis/calls/call_tally.h"
#include "analysis/page/landings.h"
#include "analysis/parallel/wait_events.h"
#include "analysis/phases/find.h"
#include "analysis/query/call_path.h"
#include "analysis/query/point_values.h"
#include "analysis/query/run.h"
#include "analysis/query/under.h"
#include "analysis/runs/repeats.h"
#include "analysis/runs/time_axis.h"
#include "analysis/tally/own_time.h"
#include "analysis/tally/time_split.h"
#include "base/notes.h"

enum {
    MOST_SLICES = 2000,
    FEWEST_SLICES = 100,
    /* For exact counts without intervals, where every block has a fact in every slice. */
    UNSPREAD_SLICES = 10,
    SHORTEST_SLICE = 100 * 1000,
    /* With more, slices are widened so that more samples share a fact. */
    AMPLE_SAMPLES = 1500 * 1000,
};

typedef struct {
    CtPageSource source;
    CtNumbering *facts;
    CtUnder *under; /* or NULL */
    int *frames[2]; /* for whole stacks and for cut ones: by a frame's id, its index plus one, or 0 */
    CtTimeSplit *time_split; /* of the event, if its counts are spread over time */
    CtId course;             /* the latest, which most events of a run share */
    CtTimeSplit *of_course;
} Builder;

/* Adds a frame for a place's function, and one for each function inlined there. */
static int descend(CtPageData *page_data, int frame, int innermost, bool inferred)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    for (int at = innermost; at != CT_PAGE_NONE;
         at = ((const CtPagePlace *)ct_numbered(page_data->places, at))->caller)
        g_ptr_array_add(chain, ct_numbered(page_data->places, at));
    for (guint i = chain->len; i-- > 0;) {
        const CtPagePlace *place = chain->pdata[i];
        frame = ct_number(page_data->frames,
                          &(CtPageFrame){frame, place->function, place->caller != CT_PAGE_NONE, inferred});
    }
    return frame;
}

static int frame_of(Builder *builder, const CtTallyKey *key)
{
    CtPageData *page_data = builder->source.page_data;
    CtResult *result = builder->source.result;
    bool cut = ct_stack_is_cut(key->stack_end);
    int *known = builder->frames[cut];
    page_data->has_stacks |= key->stack_end != CT_STACK_NONE;
    if (cut && !known[0])
        known[0] = 1 + ct_number(page_data->frames, &(CtPageFrame){CT_PAGE_NONE, page_data->cut_short});
    if (!key->stack || known[key->stack])
        return known[key->stack] - 1;
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(CtId));
    for (CtId id = key->stack; id && !known[id]; id = ct_result_frame(result, id)->parent)
        g_array_append_val(unknown, id);
    for (guint i = unknown->len; i-- > 0;) {
        CtId id = g_array_index(unknown, CtId, i);
        const CtFrame *frame = ct_result_frame(result, id);
        int place = ct_page_data_place_at(&builder->source, ct_result_location(result, frame->location));
        known[id] = 1 + descend(page_data, known[frame->parent] - 1, place, frame->inferred);
    }
    return known[key->stack] - 1;
}

/* For the latest stretch. */
static void add_portion(guint bucket, double share, void *data)
{
    CtPageData *page_data = data;
    int stretch = (int)ct_numbering_count(page_data->stretches) - 1;
    g_array_append_vals(page_data->portions, &(CtPagePortion){share, stretch, (int)bucket - 1}, 1);
}

static int stretch_of(const Builder *builder, const CtTallyKey *key, guint phase, bool is_estimate)
{
    CtPageData *page_data = builder->source.page_data;
    CtPageStretch stretch = {(int)phase - 1, is_estimate, (int)key->bucket - 1};
    if (builder->time_split)
        stretch = (CtPageStretch){(int)phase - 1,  true,        CT_PAGE_NONE, builder->source.index,
                                  builder->course, key->thread, key->cluster, key->region};
    uint32_t known = ct_numbering_count(page_data->stretches);
    int index = ct_number(page_data->stretches, &stretch);
    if ((uint32_t)index < known)
        return index;
    if (builder->time_split)
        ct_time_split_visit_shares(builder->time_split, key, add_portion, page_data);
    else
        add_portion(key->bucket, 1, page_data);
    return index;
}

static int context_of(const CtPageSource *source, CtId run, CtTallyKey key)
{
    key.location = key.extent = key.origin = key.flags = 0;
    key.stack = key.stack_end = 0;
    key.cluster = key.phase = key.bucket = 0;
    return ct_number(source->page_data->contexts, &(CtPageContext){source->index, run, key});
}

/* By where it landed, since the page corrects skid as it goes. */
static bool is_under(const Builder *builder, const CtEvent *event, const CtTallyKey *key)
{
    CtResult *result = builder->source.result;
    const CtLocation *location = ct_result_location(result, key->location);
    CtPoint point = {result, .key = *key, .position = {location->function, location->address},
                     .is_entry = event->kind == CT_EVENT_EDGES};
    return ct_under_accepts(builder->under, &point);
}

static void add_event(Builder *builder, CtId id, int column)
{
    const CtPageSource *source = &builder->source;
    CtPageData *page_data = source->page_data;
    const CtEvent *event = ct_result_event(source->result, id);
    bool is_exact = ct_method_is_of_translator(event->method);
    CtId course = ct_time_split_course(source->result, id);
    if (is_exact && course != builder->course) {
        g_clear_pointer(&builder->of_course, ct_time_split_free);
        builder->of_course = ct_time_split_new(source->result, id, &page_data->axis);
        builder->course = course;
    }
    builder->time_split = is_exact ? builder->of_course : NULL;
    bool is_spread = builder->time_split != NULL;
    /* Entries do not add up along a path. */
    unsigned of_code = event->kind == CT_EVENT_EDGES && !builder->under ? CT_NEED_SOURCE : CT_NEED_STACK;
    CtScope scope = {
        .needs = of_code | ct_key_needs_of(CT_KEY_OF_CONTEXT) | (is_spread ? CT_NEED_CLUSTER : 0) |
                 (page_data->phases ? CT_NEED_PHASE | CT_NEED_SPIN : 0),
        .axis = is_spread ? NULL : &page_data->axis,
        .phases = page_data->rank_sum ? page_data->rank_sum->map
                  : page_data->phases ? page_data->phases->maps[source->index]
                                      : NULL,
    };
    double weight = ct_event_weight(source->result, event);
    g_autoptr(CtLandings) landings = ct_landings_new(source, id, column);
    g_autoptr(GPtrArray) entries = ct_tally_with_calls(source->result, id, &scope);
    CtId frame_count = ct_result_count(source->result, CT_FRAMES);
    g_autofree int *whole = builder->frames[false] = g_new0(int, frame_count + 1);
    g_autofree int *cut = builder->frames[true] = g_new0(int, frame_count + 1);
    for (guint i = 0; i < entries->len; i++) {
        CtTallyEntry *entry = entries->pdata[i];
        CtTallyKey *key = &entry->key;
        if (builder->under && !is_under(builder, event, key))
            continue;
        if (event->kind == CT_EVENT_EDGES)
            key->stack = 0;
        for (int spins = 0; spins <= 1; spins++) {
            int landing = ct_landings_find(landings, key, spins);
            if (landing == CT_PAGE_NONE)
                continue;
            guint phase = spins && page_data->phases ? page_data->phases->spin : key->phase;
            CtPageFact identity = {
                landing,
                frame_of(builder, key),
                stretch_of(builder, key, phase, is_exact),
                context_of(source, event->run, *key),
            };
            CtPageFact *fact = ct_numbered(builder->facts, ct_number(builder->facts, &identity));
            fact->value += entry->value * weight;
            fact->samples += event->method == CT_METHOD_SAMPLED ? (int)entry->count : 0;
        }
    }
}

/* The entries of regions share the column of those of functions. As in `report`, --under leaves only the
 * latter. */
static int column_of(const Builder *builder, const CtEvent *event)
{
    const CtTable *table = builder->source.page_data->table;
    if (event->kind == CT_EVENT_REGION_ENTRIES)
        return builder->under ? CT_PAGE_NONE : ct_table_find_column(table, event->name);
    CtEventColumns found = ct_event_columns(event, table);
    return found.count > 0 ? (int)found.columns[0] : CT_PAGE_NONE;
}

static void add_result(const CtPageSource *source, CtNumbering *facts, CtUnder *under)
{
    Builder builder = {*source, facts, under};
    for (CtId id = 1; id <= ct_result_count(source->result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(source->result, id);
        int column = column_of(&builder, event);
        if (column != CT_PAGE_NONE && !event->is_level && !ct_event_is_left_out(source->result, event))
            add_event(&builder, id, column);
    }
    g_clear_pointer(&builder.of_course, ct_time_split_free);
}

static int compare_facts(const void *left, const void *right)
{
    const CtPageFact *a = left, *b = right;
    return (a->landing - b->landing) ?: (a->frame - b->frame) ?: (a->stretch - b->stretch);
}

static void find_traces(CtPageData *page_data)
{
    for (guint i = 0; i < page_data->facts->len; i++) {
        const CtPageFact *fact = &g_array_index(page_data->facts, CtPageFact, i);
        if (i == 0 || fact->landing != fact[-1].landing || fact->frame != fact[-1].frame)
            g_array_append_vals(page_data->traces, &(CtPageTrace){fact->landing, fact->frame, (int)i}, 1);
    }
}

static bool add_facts(CtPageData *page_data, CtResults *results, GError **error)
{
    g_autoptr(CtNumbering) facts = ct_numbering_new(sizeof(CtPageFact), offsetof(CtPageFact, samples));
    g_autoptr(CtUnder) under = ct_under_new(&(CtQuery){.under = page_data->under}, results);
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtPageSource source = {page_data, ct_results_get(results, index, error), index};
        if (!source.result)
            return false;
        add_result(&source, facts, under);
    }
    page_data->facts = g_array_ref(ct_numbering_records(facts));
    g_array_sort(page_data->facts, compare_facts);
    find_traces(page_data);
    return true;
}

/* The least of 1, 2 and 5 times a power of ten that is above `length`. */
static uint64_t round_above(uint64_t length)
{
    uint64_t power = 1;
    while (power * 5 <= length)
        power *= 10;
    if (power > length)
        return power;
    return power * 2 > length ? power * 2 : power * 5;
}

static bool lacks_intervals(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (event->kind == CT_EVENT_BLOCKS &&
            !ct_result_event_of_kind(result, event->run, CT_EVENT_INTERVALS))
            return true;
    }
    return false;
}

static double count_samples(const CtTable *table)
{
    double samples = 0;
    for (guint i = 0; i < table->columns->len; i++)
        samples += ct_table_column(table, i)->metric || ct_table_column(table, i)->is_level
                       ? 0
                       : ct_table_column(table, i)->samples;
    return samples;
}

static bool cut_slices(CtPageData *page_data, CtResults *results, GError **error)
{
    uint64_t first = G_MAXUINT64;
    bool unspread = false;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        unspread |= lacks_intervals(result);
        ct_result_widen_to_times(result, &first, &page_data->duration);
        for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++)
            page_data->duration = MAX(page_data->duration,
                                      ct_result_run_start(result, id) + ct_result_run(result, id)->duration);
    }
    double crowding = MAX(count_samples(page_data->table) / AMPLE_SAMPLES, 1);
    uint64_t most =
        unspread ? UNSPREAD_SLICES : llround(MAX(MOST_SLICES / (crowding * crowding), FEWEST_SLICES));
    page_data->slice = MAX(round_above(page_data->duration / most), SHORTEST_SLICE);
    page_data->axis.count = page_data->duration / page_data->slice + 1;
    page_data->axis.edges = g_new(uint64_t, page_data->axis.count + 1);
    for (guint i = 0; i <= page_data->axis.count; i++)
        page_data->axis.edges[i] = i * page_data->slice;
    return true;
}

static CtNumbering *numbering_of_whole(size_t size)
{
    return ct_numbering_new(size, size);
}

static CtPageData *empty_page_data(CtTable *table, bool no_inline)
{
    CtPageData *page_data = g_new(CtPageData, 1);
    *page_data = (CtPageData){
        .table = table,
        .no_inline = no_inline,
        .functions = numbering_of_whole(sizeof(CtPageFunction)),
        .files = ct_numbering_new(sizeof(CtPageFile), offsetof(CtPageFile, result)),
        .places = numbering_of_whole(sizeof(CtPagePlace)),
        .works = numbering_of_whole(sizeof(CtPageWork)),
        .listings = ct_numbering_new(sizeof(CtPageListing), offsetof(CtPageListing, id)),
        .positions = ct_numbering_new(sizeof(CtPagePosition), offsetof(CtPagePosition, work)),
        .frames = numbering_of_whole(sizeof(CtPageFrame)),
        .traces = g_array_new(FALSE, FALSE, sizeof(CtPageTrace)),
        .stretches = numbering_of_whole(sizeof(CtPageStretch)),
        .contexts = numbering_of_whole(sizeof(CtPageContext)),
        .shares = g_array_new(FALSE, FALSE, sizeof(CtPageShare)),
        .landings = g_array_new(FALSE, FALSE, sizeof(CtPageLanding)),
        .portions = g_array_new(FALSE, FALSE, sizeof(CtPagePortion)),
    };
    page_data->cut_short = ct_page_data_function(page_data, CT_CUT_SHORT, "");
    return page_data;
}

CtPageData *ct_page_data_new(const CtQuery *query, CtResults *results, GError **error)
{
    if (!ct_time_axis_share(results, error))
        return NULL;
    ct_wait_events_derive(results, NULL);
    CtQuery total = {.by = "total", .under = query->under, .metrics = query->metrics, .every_note = true};
    /* The total of the entries is costly on many ranks, and the page adds up its own. */
    total.only_for_text = ct_rank_sum_is_needed(results, 0);
    CtTable *table = ct_query_run(&total, results, error);
    if (!table)
        return NULL;
    const CtResult *first = ct_results_get(results, 0, NULL);
    int clock = ct_table_find_column(table, "cpu-clock");
    const CtColumnSampling *sampling = clock >= 0 ? ct_table_column(table, clock)->sampling : NULL;
    /* Whether a time is withheld depends on what is selected. */
    if (first && sampling && sampling->under_translator)
        ct_own_time_add_note(first, table->notes);
    g_autoptr(CtPageData) page_data = empty_page_data(table, query->no_inline);
    page_data->under = query->under;
    if (ct_query_has_under(query)) {
        g_autofree char *names = g_strjoinv(" or ", (char **)query->under);
        ct_notes_add(table->notes, "This page holds only what ran under %s.", names);
    }
    /* A result that has no phases, such as one of counts alone, still has a page. */
    page_data->phases = ct_phases_of(results, query->phases, query->phases ? error : NULL);
    if (!page_data->phases && query->phases)
        return NULL;
    page_data->summed = results;
    if (ct_rank_sum_is_needed(results, count_samples(table))) {
        page_data->rank_sum = ct_rank_sum_new(results, page_data->phases);
        page_data->summed = page_data->rank_sum->results;
        ct_notes_add(table->notes,
                     "The page has room only for the sum of these %u ranks, whose threads are numbered "
                     "within each rank. 'clocktick report' shows how they differ, and a page of a few ranks' "
                     "files keeps those apart.",
                     page_data->rank_sum->rank_count);
    }
    return cut_slices(page_data, results, error) && add_facts(page_data, page_data->summed, error)
               ? g_steal_pointer(&page_data)
               : NULL;
}

void ct_page_data_free(CtPageData *page_data)
{
    for (uint32_t i = 0; i < ct_numbering_count(page_data->files); i++)
        g_clear_pointer(&((CtPageFile *)ct_numbered(page_data->files, i))->lines, g_ptr_array_unref);
    for (uint32_t i = 0; i < ct_numbering_count(page_data->listings); i++)
        g_clear_pointer(&((CtPageListing *)ct_numbered(page_data->listings, i))->instructions, g_array_unref);
    CtNumbering *numberings[] = {page_data->functions, page_data->files,     page_data->places,
                                 page_data->works,     page_data->listings,  page_data->positions,
                                 page_data->frames,    page_data->stretches, page_data->contexts};
    for (size_t i = 0; i < G_N_ELEMENTS(numberings); i++)
        ct_numbering_free(numberings[i]);
    GArray *arrays[] = {page_data->shares, page_data->landings, page_data->portions, page_data->traces,
                        page_data->facts};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(&arrays[i], g_array_unref);
    g_clear_pointer(&page_data->rank_sum, ct_rank_sum_free);
    g_free(page_data->axis.edges);
    ct_table_free(page_data->table);
    g_free(page_data);
}
