/* Phases from exact counts. The recorder has put each interval in one of many fine clusters; here each
 * cluster's exact counts become a signature, and clusters merge into phases. */
#include "analysis/phases/draft.h"

#include "analysis/code/block.h"
#include "analysis/code/block_records.h"
#include "analysis/code/exact_columns.h"
#include "analysis/code/spin_finder.h"
#include "analysis/tally/tally.h"
#include "base/order.h"

/* The rest of a signature says which classes of instruction ran in which function. So two loops of one
 * function are different phases if they do different kinds of work, and otherwise the same. */
static const double BLOCK_SHARE = 0.35;

/* A cluster with less work than this is a thread waiting, and is no stretch of any phase. */
static const double LEAST_WORK_SHARE = 0.1;

enum {
    CLUSTER_LIMIT = 1 << 14, /* in one run; far above what a recorder makes */
};

typedef struct {
    char *name;
    bool in_library;
    /* Its latest instructions, which the labeller has not had yet. Most functions keep to one piece. */
    guint piece;
    double instructions;
} Function;

typedef struct {
    Function *function;
    double instructions;
} Part;

typedef struct {
    CtSignature signature;
    double work;
    double spin;
    GArray *parts; /* a function may have several */
} Cluster;

/* What each execution of a block adds. */
typedef struct {
    Function *function; /* NULL if it spins */
    uint32_t feature;
    uint32_t class_count; /* of those that it has */
    struct {
        uint32_t feature;
        uint32_t instructions;
    } classes[CT_CLASS_COUNT];
} Block;

typedef struct {
    uint64_t thread; /* unique over all results */
    guint from;      /* a piece + 1, or 0 */
    guint to;
    double times;
} Transition;

typedef struct {
    CtPhaseDraft *draft;
    CtPhaseFinder *finder;
    guint piece_count;
    GArray *transitions;
    double grain;
    CtBlockRecords blocks;
    GHashTable *functions; /* by the results' own pointer to their name */
    GPtrArray *function_list;
    CtBlockReader *reader;
    CtSpinFinder *spin;

    /* The run being read. */
    CtResult *result;
    guint result_index;
    CtId run;
    GPtrArray *clusters; /* by id, with NULL gaps */
} Reading;

static void free_cluster(void *data)
{
    Cluster *cluster = data;
    if (cluster)
        g_array_unref(cluster->parts);
    g_free(cluster);
}

static void free_function(void *data)
{
    g_free(((Function *)data)->name);
    g_free(data);
}

static Cluster *cluster_at(Reading *reading, CtId id)
{
    id = MIN(id, CLUSTER_LIMIT);
    if (id >= reading->clusters->len)
        g_ptr_array_set_size(reading->clusters, id + 1);
    Cluster **cluster = (Cluster **)&reading->clusters->pdata[id];
    if (!*cluster) {
        *cluster = g_new0(Cluster, 1);
        (*cluster)->parts = g_array_new(FALSE, FALSE, sizeof(Part));
    }
    return *cluster;
}

static Function *function_at(Reading *reading, const CtLocation *location)
{
    const char *name = ct_stored_name(reading->result, location);
    Function *function = g_hash_table_lookup(reading->functions, name);
    if (!function) {
        function = g_new0(Function, 1);
        g_ptr_array_add(reading->function_list, function);
        function->name = ct_phase_draft_name(reading->result, location, &function->in_library);
        g_hash_table_insert(reading->functions, (void *)name, function);
    }
    return function;
}

static Block describe_block(Reading *reading, CtId id, uint32_t extent)
{
    const CtLocation *location = ct_result_location(reading->result, id);
    if (ct_spin_finder_spins(reading->spin, location->function))
        return (Block){0};
    const CtFunction *holder = ct_result_function(reading->result, location->function);
    Block block = {
        .function = function_at(reading, location),
        .feature = ct_feature(holder->name, CT_CLASS_COUNT + location->address - holder->start),
    };
    uint32_t classes[CT_CLASS_COUNT] = {0};
    ct_block_reader_read(reading->reader, reading->result, id, extent);
    for (guint i = 0; i < reading->reader->instructions->len; i++) {
        const CtBlockInstruction *instruction =
            &g_array_index(reading->reader->instructions, CtBlockInstruction, i);
        classes[instruction->decoded ? instruction->work.class : CT_CLASS_OTHER] += instruction->count;
    }
    for (int i = 0; i < CT_CLASS_COUNT; i++) {
        if (classes[i] == 0)
            continue;
        block.classes[block.class_count].feature = ct_feature(block.function->name, i);
        block.classes[block.class_count++].instructions = classes[i];
    }
    return block;
}

static void add_part(Cluster *cluster, Part part)
{
    if (part.function)
        g_array_append_val(cluster->parts, part);
    cluster->work += part.instructions;
}

static void add_blocks(const CtTallyKey *context, const CtMeasurement *counts, size_t count, void *data)
{
    Reading *reading = data;
    Cluster *cluster = cluster_at(reading, context->cluster);
    Part part = {0};
    for (const CtMeasurement *at = counts; at < counts + count; at++) {
        Block *block = ct_block_records_find(&reading->blocks, at->location, at->extent);
        if (!block) {
            block = ct_block_records_add(&reading->blocks, at->location, at->extent);
            *block = describe_block(reading, at->location, at->extent);
        }
        double executions = (double)at->value, instructions = executions * at->extent;
        if (!block->function) {
            cluster->spin += instructions;
            reading->draft->spins = true;
            continue;
        }
        ct_signature_add(&cluster->signature, block->feature, BLOCK_SHARE * instructions);
        for (uint32_t i = 0; i < block->class_count; i++)
            ct_signature_add(&cluster->signature, block->classes[i].feature,
                             (1 - BLOCK_SHARE) * executions * block->classes[i].instructions);
        if (block->function != part.function) {
            add_part(cluster, part);
            part = (Part){block->function};
        }
        part.instructions += instructions;
    }
    add_part(cluster, part);
}

static void label_instructions(CtLabeller *labeller, Function *function)
{
    if (function->instructions != 0)
        ct_labeller_add(labeller, function->piece, function->name, function->in_library,
                        function->instructions);
    function->instructions = 0;
}

static bool is_working(const Cluster *cluster)
{
    return cluster && cluster->work > 0 &&
           cluster->work >= LEAST_WORK_SHARE * (cluster->work + cluster->spin);
}

static void make_piece(Reading *reading, CtId id)
{
    Cluster *cluster = reading->clusters->pdata[id];
    ct_signature_normalise(&cluster->signature);
    guint piece = is_working(cluster) || reading->piece_count == 0
                      ? ct_phase_finder_add(reading->finder, &cluster->signature, MAX(cluster->work, 1))
                      : ct_phase_finder_nearest(reading->finder, &cluster->signature);
    reading->piece_count = MAX(reading->piece_count, piece + 1);
    ct_phase_map_set_cluster(reading->draft->maps[reading->result_index], reading->run, id, piece + 1);
    for (guint i = 0; i < cluster->parts->len; i++) {
        const Part *part = &g_array_index(cluster->parts, Part, i);
        if (part->function->piece != piece)
            label_instructions(reading->draft->labeller, part->function);
        part->function->piece = piece;
        part->function->instructions += part->instructions;
    }
}

/* The piece + 1 of a working cluster, or 0. */
static guint working_piece(const Reading *reading, CtId id)
{
    if (id >= reading->clusters->len || !is_working(reading->clusters->pdata[id]))
        return 0;
    return ct_phase_map_cluster(reading->draft->maps[reading->result_index], reading->run, id);
}

static void add_stretches(const CtMeasurement *measurements, size_t count, void *data)
{
    Reading *reading = data;
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        CtPhaseStretch stretch = {at->thread, working_piece(reading, at->cluster),
                                  at->time - MIN(at->span, at->time), at->time};
        if (stretch.phase)
            g_array_append_val(reading->draft->maps[reading->result_index]->stretches, stretch);
    }
}

static void add_transitions(const CtMeasurement *measurements, size_t count, void *data)
{
    Reading *reading = data;
    const CtPhaseMap *map = reading->draft->maps[reading->result_index];
    for (const CtMeasurement *at = measurements; at < measurements + count; at++) {
        Transition transition = {
            .thread = (uint64_t)reading->result_index << 32 | at->thread,
            .from = at->previous_cluster ? ct_phase_map_cluster(map, reading->run, at->previous_cluster) : 0,
            .to = ct_phase_map_cluster(map, reading->run, at->cluster),
            .times = at->value,
        };
        if (transition.from && transition.to)
            ct_phase_finder_link(reading->finder, transition.from - 1, transition.to - 1, transition.times);
        if (transition.to)
            g_array_append_val(reading->transitions, transition);
    }
}

static void read_run(Reading *reading, CtId event)
{
    g_autoptr(GPtrArray) clusters = reading->clusters = g_ptr_array_new_with_free_func(free_cluster);
    CtResult *result = reading->result;
    reading->run = ct_result_event(result, event)->run;
    ct_tally_scan(result, event, &(CtScope){CT_NEED_CLUSTER}, add_blocks, reading);
    /* Working clusters go first, so that the little work in the others has something to join. */
    for (int working = 1; working >= 0; working--)
        for (CtId id = 0; id < clusters->len; id++)
            if (clusters->pdata[id] && is_working(clusters->pdata[id]) == working)
                make_piece(reading, id);

    CtId intervals = ct_result_event_of_kind(result, reading->run, CT_EVENT_INTERVALS);
    CtId transitions = ct_result_event_of_kind(result, reading->run, CT_EVENT_TRANSITIONS);
    reading->grain = MAX(reading->grain, ct_result_event(result, intervals)->period);
    ct_result_scan(result, intervals ? intervals : event, 0, G_MAXUINT64, add_stretches, reading);
    ct_result_scan(result, transitions, 0, G_MAXUINT64, add_transitions, reading);
}

static int compare_threads(const void *left, const void *right)
{
    uint64_t a = ((const Transition *)left)->thread;
    uint64_t b = ((const Transition *)right)->thread;
    return CT_COMPARE(a, b);
}

static void count_occurrences(CtPhaseDraft *draft, GArray *transitions)
{
    for (guint phase = 0; phase < draft->count; phase++)
        draft->occurrences[phase] = 1;
    g_array_sort(transitions, compare_threads);
    for (guint i = 0; i < transitions->len;) {
        double entries[CT_PHASE_LIMIT] = {0};
        uint64_t thread = g_array_index(transitions, Transition, i).thread;
        for (; i < transitions->len && g_array_index(transitions, Transition, i).thread == thread; i++) {
            const Transition *transition = &g_array_index(transitions, Transition, i);
            guint phase = draft->phase_of_piece[transition->to - 1];
            if (!transition->from || draft->phase_of_piece[transition->from - 1] != phase)
                entries[phase] += transition->times;
            draft->occurrences[phase] = MAX(draft->occurrences[phase], entries[phase]);
        }
    }
}

bool ct_phase_draft_from_counts(CtPhaseDraft *draft, GError **error)
{
    CtResult *first = ct_results_get(draft->results, 0, error);
    if (!first)
        return false;
    g_autoptr(CtPhaseFinder) finder = ct_phase_finder_new();
    g_autoptr(GArray) transitions = g_array_new(FALSE, FALSE, sizeof(Transition));
    g_auto(CtBlockRecords) blocks = ct_block_records(first, sizeof(Block));
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(free_function);
    g_auto(CtBlockReader) reader = ct_block_reader();
    g_auto(CtSpinFinder) spin = ct_spin_finder(first);
    Reading reading = {draft,
                       finder,
                       .transitions = transitions,
                       .blocks = blocks,
                       .functions = by_name,
                       .function_list = functions,
                       .reader = &reader,
                       .spin = &spin};
    for (; reading.result_index < ct_results_count(draft->results); reading.result_index++) {
        reading.result = ct_results_get(draft->results, reading.result_index, NULL);
        for (CtId id = 1; id <= ct_result_count(reading.result, CT_EVENTS); id++)
            if (ct_result_event(reading.result, id)->kind == CT_EVENT_BLOCKS)
                read_run(&reading, id);
    }
    for (guint i = 0; i < functions->len; i++)
        label_instructions(draft->labeller, functions->pdata[i]);
    draft->count = ct_phase_finder_run(finder, draft->wanted, reading.grain, draft->phase_of_piece);
    count_occurrences(draft, transitions);
    return true;
}
