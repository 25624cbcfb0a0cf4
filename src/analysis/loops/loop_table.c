#include "analysis/loops/loop_table.h"

#include <float.h>
#include <math.h>

#include "analysis/loops/findings.h"
#include "analysis/query/run.h"
#include "base/error.h"
#include "base/notes.h"
#include "result/simulated.h"

enum {
    /* With fewer samples in all, or in one row, exact counts rank loops better than time does. */
    ENOUGH_SAMPLES = 200,
    ENOUGH_IN_A_ROW = 10,
    /* Without exact counts, a row with fewer may be hot by chance. */
    FEWEST_IN_A_ROW = 3,
};

/* Of the code that was chosen. */
static const double HOT_SHARE = 0.005;

typedef struct {
    CtTable *measured;        /* by loop */
    int costs[CT_COST_COUNT]; /* its columns, or -1 */
    CtCostKind cost;          /* which of them leads */
    GHashTable *evidence;     /* CtLoopEvidence, by the row of `measured` */
    GArray *columns;          /* guint: those of `measured` that are kept */
    double least_share;
    bool has_code_filter;
    CtTable *table;
} Builder;

static const CtColumn *cost_column(const Builder *builder, CtCostKind cost)
{
    return builder->costs[cost] < 0 ? NULL : ct_table_column(builder->measured, builder->costs[cost]);
}

static bool choose_cost(Builder *builder, const char *clock_name, GError **error)
{
    const CtTable *table = builder->measured;
    int clock = clock_name ? ct_table_find_column(table, clock_name) : -1;
    for (guint i = 0; i < table->columns->len && clock < 0; i++)
        clock = ct_table_column(table, i)->sampling ? (int)i : -1;
    builder->costs[CT_COST_TIME] = clock;
    builder->costs[CT_COST_INSTRUCTIONS] =
        table->exact_results ? ct_table_find_column(table, "instructions") : -1;
    const CtColumn *time = cost_column(builder, CT_COST_TIME);
    bool is_timed = time && (!table->exact_results || (time->samples >= ENOUGH_SAMPLES && time->total > 0));
    builder->cost = is_timed ? CT_COST_TIME : CT_COST_INSTRUCTIONS;
    return cost_column(builder, builder->cost) ||
           ct_fail(error, CT_ERROR_INPUT,
                   "this result has only counts of events, which belong to no loop. Record it with "
                   "'clocktick record --exact -- ./program'.");
}

/* By time, unless that is missing or rests on too little. */
static double share_of(const Builder *builder, const double costs[CT_COST_COUNT])
{
    const CtColumn *time = cost_column(builder, CT_COST_TIME),
                   *count = cost_column(builder, CT_COST_INSTRUCTIONS);
    double share = builder->cost == CT_COST_TIME ? costs[CT_COST_TIME] / time->total : NAN;
    if (!isnan(share) && round(share * time->samples) >= (count ? ENOUGH_IN_A_ROW : FEWEST_IN_A_ROW))
        return share;
    return count ? fmax(costs[CT_COST_INSTRUCTIONS] / count->total, 0) : 0;
}

static double share_of_row(const Builder *builder, const CtRow *row)
{
    double costs[CT_COST_COUNT];
    for (int cost = 0; cost < CT_COST_COUNT; cost++)
        costs[cost] = builder->costs[cost] < 0 ? NAN : row->cells[builder->costs[cost]].value;
    return share_of(builder, costs);
}

static bool is_hot(const Builder *builder, const CtRow *row)
{
    return share_of_row(builder, row) >= builder->least_share;
}

static bool has_costly_calls(const Builder *builder, const CtFunctionProfile *function)
{
    double costs[CT_COST_COUNT] = {0};
    for (guint i = 0; function->calls && i < function->calls->len; i++)
        for (int cost = 0; cost < CT_COST_COUNT; cost++)
            costs[cost] += g_array_index(function->calls, CtRoutineCall, i).costs[cost];
    return function->calls && share_of(builder, costs) >= builder->least_share;
}

static void free_evidence(void *evidence)
{
    ct_loop_evidence_clear(evidence);
    g_free(evidence);
}

static CtLoopEvidence *evidence_of(Builder *builder, const CtRow *row)
{
    CtLoopEvidence *evidence = g_hash_table_lookup(builder->evidence, row);
    if (!evidence)
        g_hash_table_insert(builder->evidence, (void *)row, evidence = g_new0(CtLoopEvidence, 1));
    return evidence;
}

/* A loop that does little but call may have had no sample of its own. */
static const CtRow *add_unsampled_row(Builder *builder, CtLoopFinder *finder, CtId function, int index)
{
    CtTable *table = builder->measured;
    CtResult *result = ct_code_cache_result(ct_loop_finder_code(finder));
    const CtFunctionLoops *loops = ct_loops_of(finder, function);
    const CtLoop *loop =
        loops && index >= 0 && index < loops->count ? &loops->loops[index] : &(CtLoop){{function}};
    const char *const texts[] = {loop->name, loop->nest, ct_position_name(result, &loop->position),
                                 ct_position_module_name(result, &loop->position)};
    CtRow *row = ct_table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        row->labels[i] = ct_table_text(table, texts[i]);
    return row;
}

static bool gather_evidence(Builder *builder, const GPtrArray *functions, CtResults *results,
                            GHashTable *hosts, GError **error)
{
    for (guint f = 0; f < functions->len;) {
        guint index = ((const CtFunctionProfile *)functions->pdata[f])->result;
        CtResult *result = ct_results_get(results, index, error);
        if (!result)
            return false;
        CtLoopFinder *finder = ct_loop_finder_of(result);
        g_autoptr(CtSeenStrides) strides = ct_seen_strides_new(result);
        for (; f < functions->len && ((const CtFunctionProfile *)functions->pdata[f])->result == index; f++) {
            const CtFunctionProfile *function = functions->pdata[f];
            if (hosts && !g_hash_table_contains(hosts, ct_result_function(result, function->id)->name))
                continue;
            bool calls = has_costly_calls(builder, function);
            for (int place = 0; place < function->row_count; place++) {
                const CtRow *row = function->rows[place];
                if (!row && calls && !builder->has_code_filter && !function->costs[CT_COST_INSTRUCTIONS])
                    row = add_unsampled_row(builder, finder, function->id, place - 1);
                if (row && (calls || (place > 0 && is_hot(builder, row))))
                    ct_loop_evidence_add(evidence_of(builder, row), finder, strides, function, place - 1);
            }
        }
    }
    return true;
}

static void add_columns(Builder *builder, const char *clock)
{
    const CtTable *from = builder->measured;
    const char *cost = cost_column(builder, builder->cost)->name;
    const char *other = builder->cost == CT_COST_TIME ? (from->exact_results ? "instructions" : NULL) : clock;
    const char *const names[] = {cost,
                                 other,
                                 "entries",
                                 "iterations",
                                 "trip-count",
                                 "flops",
                                 "gflops",
                                 CT_L1_MISSES_NAME,
                                 CT_L2_MISSES_NAME,
                                 CT_LLC_MISSES_NAME,
                                 CT_L1_CONFLICTS_NAME,
                                 CT_L2_CONFLICTS_NAME};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        int index = names[i] ? ct_table_find_column(from, names[i]) : -1;
        if (index < 0)
            continue;
        CtColumn column = *ct_table_column(from, index);
        column.not_in_text = names[i] == other || g_str_equal(names[i], "iterations") ||
                             g_str_equal(names[i], "gflops") || g_str_has_suffix(names[i], "-misses");
        column.share_not_in_text = i > 0;
        column.ranks = 0;
        ct_table_add_column(builder->table, &column);
        g_array_append_val(builder->columns, index);
    }
    g_autofree char *formula = g_strdup_printf("the share of %s that the findings concern", cost);
    ct_table_add_column(builder->table, &(CtColumn){"at-stake", "%", CT_METHOD_ESTIMATED, 1,
                                                    .metric = &(CtColumnMetric){formula}});
}

static void start_table(Builder *builder, const char *clock)
{
    static const CtLabelHeading headings[CT_LOOPS_HEADING_COUNT] = {
        {"loop", .is_path = true},
        {"nest", .not_in_text = true},
        {"function"},
        {"module", .not_in_text = true},
        {"source", .not_in_text = true},
        {"vector-bits"},
        {"strides"},
        {"fed-by"},
        {"parts", .not_in_text = true},
        {"findings"},
    };
    CtTable *table = builder->table;
    for (int i = 0; i < CT_LOOPS_HEADING_COUNT; i++)
        ct_table_add_heading(table, &headings[i]);
    bool is_simulated = ct_table_find_column(builder->measured, CT_L1_MISSES_NAME) >= 0;
    ct_table_heading(table, CT_LOOPS_STRIDES)->not_in_text = !is_simulated;
    ct_table_heading(table, CT_LOOPS_FED_BY)->not_in_text = !is_simulated;
    add_columns(builder, clock);
    ct_notes_extend(table->title, builder->measured->title);
    ct_notes_extend(table->notes, builder->measured->notes);
    ct_notes_extend(table->partial, builder->measured->partial);
    if (!builder->measured->exact_results)
        ct_notes_add(table->notes,
                     "Samples give no entries, trip counts or FLOPs, and without -g they share a routine's "
                     "cost only roughly among its callers. 'clocktick record --exact' counts all of these.");
}

static CtLabel parts_label(CtTable *table, const CtLoopEvidence *evidence)
{
    const double least = 0.001 * evidence->instructions;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int part = 0; part < CT_PART_COUNT && evidence->instructions - evidence->parts[CT_PART_BODY] > least;
         part++)
        if (part == CT_PART_BODY || evidence->parts[part] > 0)
            g_string_append_printf(text, "%s%s %.1f%%", text->len ? ", " : "", ct_loop_part_name(part),
                                   100 * evidence->parts[part] / evidence->instructions);
    return ct_table_text(table, text->len ? text->str : NULL);
}

static void add_row(Builder *builder, const CtRow *from, const CtLoopEvidence *evidence)
{
    int trips = ct_table_find_column(builder->measured, "trip-count");
    CtLoopCase loop = {
        .evidence = evidence,
        .share = share_of_row(builder, from),
        .least_share = evidence->is_loop ? builder->least_share : HOT_SHARE,
        .trip_count = trips < 0 ? NAN : from->cells[trips].value,
        .traffic = ct_loop_traffic(builder->measured, from),
    };
    for (CtRoutineKind kind = 0; kind < CT_ROUTINE_NONE; kind++)
        loop.call_shares[kind] = share_of(builder, evidence->routines[kind].costs);
    g_autoptr(GPtrArray) findings = g_ptr_array_new_null_terminated(1, g_free, true);
    double stake = ct_loop_findings(&loop, findings);
    if (!(evidence->is_loop && is_hot(builder, from)) && stake < builder->least_share)
        return;
    CtTable *table = builder->table;
    CtRow *row = ct_table_add_row(table);
    row->inlined = from->inlined;
    for (int i = CT_LOOPS_LOOP; i <= CT_LOOPS_MODULE; i++)
        row->labels[i] = ct_table_text(table, from->labels[i].text);
    int bits = ct_loop_vector_bits(evidence);
    row->labels[CT_LOOPS_SOURCE] = ct_table_text(table, evidence->source);
    row->labels[CT_LOOPS_VECTOR_BITS] = bits < 0 ? (CtLabel){0} : ct_label_integer(bits);
    row->labels[CT_LOOPS_STRIDES] = ct_strides_label(table, evidence->strides);
    row->labels[CT_LOOPS_FED_BY] = ct_table_text(table, loop.traffic.feeder);
    row->labels[CT_LOOPS_PARTS] = parts_label(table, evidence);
    row->labels[CT_LOOPS_FINDINGS] = ct_table_list(table, (const char *const *)findings->pdata);
    row->labels[CT_LOOPS_FINDINGS].type = CT_LABEL_FINDINGS;
    for (guint i = 0; i < builder->columns->len; i++)
        row->cells[i] = from->cells[g_array_index(builder->columns, guint, i)];
    row->cells[builder->columns->len].value = 100 * stake;
    ct_table_column(table, builder->columns->len)->total += 100 * stake;
}

/* Conditions on code choose whole loops, after the query, so that their calls still have costs. */
static void divide_conditions(const char *const *where, GPtrArray *on_code, GPtrArray *others)
{
    for (; where && *where; where++) {
        g_autofree char *name = g_strndup(*where, strcspn(*where, "!="));
        CtKey key;
        bool is_on_code = ct_key_find(name, &key, NULL) && ct_keys[key].subject <= CT_KEY_OF_INSTRUCTION;
        g_ptr_array_add(is_on_code ? on_code : others, (void *)*where);
    }
}

CtTable *ct_loop_table(const CtQuery *query, CtResults *results, GHashTable *hosts, GError **error)
{
    g_autoptr(GPtrArray) on_code = g_ptr_array_new_null_terminated(1, NULL, true);
    g_autoptr(GPtrArray) others = g_ptr_array_new_null_terminated(1, NULL, true);
    divide_conditions(query->where, on_code, others);
    g_autoptr(CtTable) table = ct_table_new();
    g_autoptr(CtFilter) filter =
        ct_filter_new(&(CtQuery){.where = (const char *const *)on_code->pdata}, results, table, error);
    if (!filter)
        return NULL;
    g_autoptr(CtLoopProfile) profile = ct_loop_profile_new(ct_results_count(results), filter);
    CtQuery by_loop = {
        .by = "loop",
        .where = (const char *const *)others->pdata,
        .under = query->under,
        .from = query->from,
        .to = query->to,
        .raw_skid = query->raw_skid,
        .no_inline = query->no_inline,
        .phases = query->phases,
        .unsorted = true,
        .observer = ct_loop_profile_observer(profile),
    };
    g_autoptr(CtTable) measured = ct_query_run(&by_loop, results, error);
    g_autoptr(GHashTable) evidence = g_hash_table_new_full(NULL, NULL, NULL, free_evidence);
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(guint));
    Builder builder = {measured, .evidence = evidence, .columns = columns, .table = table};
    if (!measured || !choose_cost(&builder, ct_loop_profile_clock(profile), error))
        return NULL;
    builder.has_code_filter = on_code->len > 0;
    double chosen = builder.has_code_filter ? share_of(&builder, ct_loop_profile_chosen(profile)) : 1;
    builder.least_share = MAX(HOT_SHARE * chosen, DBL_MIN);
    if (!gather_evidence(&builder, ct_loop_profile_finish(profile), results, hosts, error))
        return NULL;
    start_table(&builder, ct_loop_profile_clock(profile));
    ct_filter_add_notes(filter, table->notes);
    for (guint r = 0; r < measured->rows->len; r++)
        if (g_hash_table_contains(evidence, measured->rows->pdata[r]))
            add_row(&builder, measured->rows->pdata[r],
                    g_hash_table_lookup(evidence, measured->rows->pdata[r]));
    if (table->rows->len == 0)
        ct_notes_add(table->notes, "No loop has %g%% of the %s. 'clocktick report' shows what has.",
                     100 * HOT_SHARE, ct_table_column(table, 0)->name);
    return ct_table_sort(table, query->sort ?: "at-stake", error) ? g_steal_pointer(&table) : NULL;
}

void ct_loop_table_summarise(const CtTable *table, guint count, GPtrArray *lines)
{
    for (guint r = 0; r < MIN(table->rows->len, count); r++) {
        const CtRow *row = table->rows->pdata[r];
        const char *loop = row->labels[CT_LOOPS_LOOP].text, *const *finding =
                                                                row->labels[CT_LOOPS_FINDINGS].list;
        if (*finding)
            ct_notes_add(lines, "%s%s%s (%.0f%% at stake): %s", loop ?: "", loop ? " in " : "",
                         row->labels[CT_LOOPS_FUNCTION].text, row->cells[table->columns->len - 1].value,
                         finding[1]);
    }
}
