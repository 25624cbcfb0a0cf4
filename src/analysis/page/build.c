/* The cube's facts, and the stacks and stretches that they refer to. */
#include <math.h>

#include "analysis/page/code_tables.h"
#include "analysis/query/call_path.h"
#include "analysis/runs/repeats.h"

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
    CtCubeSource source;
    CtNumbering *facts;
    int *frames[2]; /* for whole stacks and for cut ones: by a frame's id, its index plus one, or 0 */
} Builder;

/* Adds a frame for a place's function, and one for each function inlined there. */
static int descend(CtCube *cube, int frame, int innermost, bool inferred)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    for (int at = innermost; at != CT_CUBE_NONE;
         at = ((const CtCubePlace *)ct_numbered(cube->places, at))->caller)
        g_ptr_array_add(chain, ct_numbered(cube->places, at));
    for (guint i = chain->len; i-- > 0;) {
        const CtCubePlace *place = chain->pdata[i];
        frame = ct_number(cube->frames,
                          &(CtCubeFrame){frame, place->function, place->caller != CT_CUBE_NONE, inferred});
    }
    return frame;
}

static int frame_of(Builder *builder, const CtTallyKey *key)
{
    CtCube *cube = builder->source.cube;
    CtResult *result = builder->source.result;
    bool cut = ct_stack_is_cut(key->stack_end);
    int *known = builder->frames[cut];
    cube->has_stacks |= key->stack_end != CT_STACK_NONE;
    if (cut && !known[0])
        known[0] = 1 + ct_number(cube->frames, &(CtCubeFrame){CT_CUBE_NONE, cube->cut_short});
    if (!key->stack || known[key->stack])
        return known[key->stack] - 1;
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(CtId));
    for (CtId id = key->stack; id && !known[id]; id = ct_result_frame(result, id)->parent)
        g_array_append_val(unknown, id);
    for (guint i = unknown->len; i-- > 0;) {
        CtId id = g_array_index(unknown, CtId, i);
        const CtFrame *frame = ct_result_frame(result, id);
        int place = ct_cube_place_at(&builder->source, ct_result_location(result, frame->location));
        known[id] = 1 + descend(cube, known[frame->parent] - 1, place, frame->inferred);
    }
    return known[key->stack] - 1;
}

static int stretch_of(const Builder *builder, const CtTallyKey *key, guint phase, bool is_exact,
                      bool is_spread)
{
    CtCube *cube = builder->source.cube;
    if (is_spread)
        return ct_number(cube->stretches, &(CtCubeStretch){(int)phase - 1, true, CT_CUBE_NONE,
                                                           builder->source.index, key->thread, key->cluster});
    return ct_number(cube->stretches, &(CtCubeStretch){(int)phase - 1, is_exact, (int)key->bucket - 1});
}

static void add_event(Builder *builder, CtId id, int column)
{
    const CtCubeSource *source = &builder->source;
    CtCube *cube = source->cube;
    const CtEvent *event = ct_result_event(source->result, id);
    bool is_exact = event->method == CT_METHOD_EXACT;
    bool is_spread = is_exact && ct_result_find_event(source->result, event->run, CT_INTERVALS_EVENT);
    CtScope scope = {
        .needs = CT_NEED_STACK | CT_NEED_THREAD | CT_NEED_CPU | (is_spread ? CT_NEED_CLUSTER : 0) |
                 (cube->phases ? CT_NEED_PHASE | CT_NEED_SPIN : 0),
        .axis = is_spread ? NULL : &cube->axis,
        .phases = cube->phases ? cube->phases->maps[source->index] : NULL,
    };
    double weight = ct_event_weight(source->result, event);
    g_autoptr(CtLandings) landings = ct_landings_new(source, id, column);
    g_autoptr(GPtrArray) entries = ct_tally(source->result, id, &scope);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        const CtTallyKey *key = &entry->key;
        for (int spins = 0; spins <= 1; spins++) {
            int landing = ct_landings_find(landings, key, spins);
            if (landing == CT_CUBE_NONE)
                continue;
            guint phase = spins && cube->phases ? cube->phases->spin : key->phase;
            CtCubeFact identity = {
                landing,
                frame_of(builder, key),
                stretch_of(builder, key, phase, is_exact, is_spread),
                ct_number(cube->contexts,
                          &(CtCubeContext){source->index, event->run, key->thread, key->cpu, key->socket}),
            };
            CtCubeFact *fact = ct_numbered(builder->facts, ct_number(builder->facts, &identity));
            fact->value += entry->value * weight;
            fact->samples += event->method == CT_METHOD_SAMPLED ? (int)entry->count : 0;
        }
    }
}

/* Exact counts are spread as the instructions of their thread and cluster were. */
static void spread_clusters(const CtCubeSource *source, CtId intervals)
{
    CtCube *cube = source->cube;
    CtScope scope = {CT_NEED_THREAD | CT_NEED_CLUSTER, &cube->axis};
    g_autoptr(GPtrArray) parts = ct_tally(source->result, intervals, &scope);
    for (uint32_t index = 0; index < ct_numbering_count(cube->stretches); index++) {
        const CtCubeStretch *stretch = ct_numbered(cube->stretches, index);
        if (stretch->slice != CT_CUBE_NONE || stretch->result != source->index)
            continue;
        guint first = cube->portions->len;
        double total = 0;
        for (guint i = 0; i < parts->len; i++) {
            const CtTallyEntry *part = parts->pdata[i];
            if (part->key.thread != stretch->thread || part->key.cluster != stretch->cluster ||
                part->value <= 0)
                continue;
            g_array_append_vals(cube->portions,
                                &(CtCubePortion){part->value, (int)index, (int)part->key.bucket - 1}, 1);
            total += part->value;
        }
        for (guint i = first; i < cube->portions->len; i++)
            g_array_index(cube->portions, CtCubePortion, i).share /= total;
    }
}

static void add_result(const CtCubeSource *source, CtNumbering *facts)
{
    CtId frame_count = ct_result_count(source->result, CT_FRAMES);
    g_autofree int *whole = g_new0(int, frame_count + 1);
    g_autofree int *cut = g_new0(int, frame_count + 1);
    Builder builder = {*source, facts, {whole, cut}};
    for (CtId id = 1; id <= ct_result_count(source->result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(source->result, id);
        int column = ct_table_find_column(source->cube->table, event->name);
        if (column >= 0 && !event->is_level)
            add_event(&builder, id, column);
    }
    for (CtId id = 1; id <= ct_result_count(source->result, CT_EVENTS); id++)
        if (g_str_equal(ct_result_event(source->result, id)->name, CT_INTERVALS_EVENT))
            spread_clusters(source, id);
}

static int compare_facts(const void *left, const void *right)
{
    const CtCubeFact *a = left, *b = right;
    return (a->landing - b->landing) ?: (a->frame - b->frame) ?: (a->stretch - b->stretch);
}

static void find_traces(CtCube *cube)
{
    for (guint i = 0; i < cube->facts->len; i++) {
        const CtCubeFact *fact = &g_array_index(cube->facts, CtCubeFact, i);
        if (i == 0 || fact->landing != fact[-1].landing || fact->frame != fact[-1].frame)
            g_array_append_vals(cube->traces, &(CtCubeTrace){fact->landing, fact->frame, (int)i}, 1);
    }
}

static bool add_facts(CtCube *cube, CtResults *results, GError **error)
{
    g_autoptr(CtNumbering) facts = ct_numbering_new(sizeof(CtCubeFact), offsetof(CtCubeFact, samples));
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtCubeSource source = {cube, ct_results_get(results, index, error), index};
        if (!source.result)
            return false;
        add_result(&source, facts);
    }
    cube->facts = g_array_ref(ct_numbering_records(facts));
    g_array_sort(cube->facts, compare_facts);
    find_traces(cube);
    for (uint32_t index = 0; index < ct_numbering_count(cube->stretches); index++) {
        const CtCubeStretch *stretch = ct_numbered(cube->stretches, index);
        if (stretch->slice != CT_CUBE_NONE)
            g_array_append_vals(cube->portions, &(CtCubePortion){1, (int)index, stretch->slice}, 1);
    }
    return true;
}

/* The least of 1, 2 and 5 times a power of ten that is above `length`. */
static uint64_t round_above(uint64_t length)
{
    uint64_t power = 1;
    while (power * 5 <= length)
        power *= 10;
    return power > length ? power : power * 2 > length ? power * 2 : power * 5;
}

static bool lacks_intervals(const CtResult *result)
{
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (ct_event_counts_blocks(event) && !ct_result_find_event(result, event->run, CT_INTERVALS_EVENT))
            return true;
    }
    return false;
}

static bool cut_slices(CtCube *cube, CtResults *results, GError **error)
{
    uint64_t first = G_MAXUINT64;
    bool unspread = false;
    for (guint index = 0; index < ct_results_count(results); index++) {
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        unspread |= lacks_intervals(result);
        ct_result_widen_to_times(result, &first, &cube->duration);
        for (CtId id = 1; id <= ct_result_count(result, CT_RUNS); id++)
            cube->duration = MAX(cube->duration, ct_result_run(result, id)->duration);
    }
    double samples = 0;
    for (guint i = 0; i < cube->table->columns->len; i++)
        samples += ct_table_column(cube->table, i)->formula ? 0 : ct_table_column(cube->table, i)->samples;
    double crowding = MAX(samples / AMPLE_SAMPLES, 1);
    uint64_t most =
        unspread ? UNSPREAD_SLICES : llround(MAX(MOST_SLICES / (crowding * crowding), FEWEST_SLICES));
    cube->slice = MAX(round_above(cube->duration / most), SHORTEST_SLICE);
    cube->axis.count = cube->duration / cube->slice + 1;
    cube->axis.edges = g_new(uint64_t, cube->axis.count + 1);
    for (guint i = 0; i <= cube->axis.count; i++)
        cube->axis.edges[i] = i * cube->slice;
    return true;
}

static CtNumbering *numbering_of_whole(size_t size)
{
    return ct_numbering_new(size, size);
}

static CtCube *empty_cube(CtTable *table, bool no_inline)
{
    CtCube *cube = g_new(CtCube, 1);
    *cube = (CtCube){
        .table = table,
        .no_inline = no_inline,
        .functions = numbering_of_whole(sizeof(CtCubeFunction)),
        .files = ct_numbering_new(sizeof(CtCubeFile), offsetof(CtCubeFile, result)),
        .places = numbering_of_whole(sizeof(CtCubePlace)),
        .works = numbering_of_whole(sizeof(CtCubeWork)),
        .listings = ct_numbering_new(sizeof(CtCubeListing), offsetof(CtCubeListing, result)),
        .sites = ct_numbering_new(sizeof(CtCubeSite), offsetof(CtCubeSite, work)),
        .frames = numbering_of_whole(sizeof(CtCubeFrame)),
        .traces = g_array_new(FALSE, FALSE, sizeof(CtCubeTrace)),
        .stretches = numbering_of_whole(sizeof(CtCubeStretch)),
        .contexts = numbering_of_whole(sizeof(CtCubeContext)),
        .shares = g_array_new(FALSE, FALSE, sizeof(CtCubeShare)),
        .landings = g_array_new(FALSE, FALSE, sizeof(CtCubeLanding)),
        .portions = g_array_new(FALSE, FALSE, sizeof(CtCubePortion)),
    };
    cube->cut_short = ct_cube_function(cube, CT_CUT_SHORT, "");
    return cube;
}

CtCube *ct_cube_new(const CtQuery *query, CtResults *results, GError **error)
{
    CtTable *table = ct_query_run(&(CtQuery){.by = "total", .metrics = query->metrics, .every_note = true},
                                  results, error);
    if (!table)
        return NULL;
    g_autoptr(CtCube) cube = empty_cube(table, query->no_inline);
    /* A result that has no phases, such as one of counts alone, still has a page. */
    cube->phases = ct_phases_of(results, query->phases, query->phases ? error : NULL);
    if (!cube->phases && query->phases)
        return NULL;
    return cut_slices(cube, results, error) && add_facts(cube, results, error) ? g_steal_pointer(&cube)
                                                                               : NULL;
}

void ct_cube_free(CtCube *cube)
{
    for (uint32_t i = 0; i < ct_numbering_count(cube->files); i++)
        g_clear_pointer(&((CtCubeFile *)ct_numbered(cube->files, i))->lines, g_ptr_array_unref);
    for (uint32_t i = 0; i < ct_numbering_count(cube->listings); i++)
        g_clear_pointer(&((CtCubeListing *)ct_numbered(cube->listings, i))->instructions, g_array_unref);
    CtNumbering *numberings[] = {cube->functions, cube->files,     cube->places,
                                 cube->works,     cube->listings,  cube->sites,
                                 cube->frames,    cube->stretches, cube->contexts};
    for (size_t i = 0; i < G_N_ELEMENTS(numberings); i++)
        ct_numbering_free(numberings[i]);
    GArray *arrays[] = {cube->shares, cube->landings, cube->portions, cube->traces, cube->facts};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(&arrays[i], g_array_unref);
    g_free(cube->axis.edges);
    ct_table_free(cube->table);
    g_free(cube);
}
