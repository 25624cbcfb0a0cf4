#include "analysis/tally/own_time.h"

#include <math.h>

#include "analysis/code/block.h"
#include "analysis/code/block_records.h"
#include "analysis/code/exact_columns.h"
#include "analysis/runs/repeats.h"
#include "analysis/tally/tally.h"
#include "base/clock.h"
#include "base/notes.h"
#include "base/numbering.h"

static const double MOST_DOUBT = 0.13;          /* of a time that is 15% too long */
static const double MOST_DOUBT_OF_MIX = 0.22;   /* whose errors partly cancel */
static const double DOUBT_OF_TRANSLATING = 1.7; /* which cancels nothing, so it is the ratio of those two */
static const double DOUBT_OF_ADDED_CODE = 0.35;
static const double DOUBT_OF_FIRST_TIER = 0.15;
static const double DOUBT_OF_TRANSFER = 0.8; /* nanoseconds for each call or return */
static const double NEGLIGIBLE_DOUBT = 1e-3;
static const double ROUNDING = 1e-9;

typedef struct {
    double own;
    double doubtful;
    double translated; /* all that was sampled under the translator */
} Times;

static CtId function_of(const CtResult *result, const CtTallyEntry *entry)
{
    return ct_result_location(result, entry->key.location)->function;
}

static bool is_translating(const CtResult *result, CtId function)
{
    return g_str_equal(ct_result_function(result, function)->name, CT_TRANSLATING);
}

/* A block that calls or returns, in a function that has samples. */
typedef struct {
    CtId location;
    uint32_t extent;
    double executions;
} Block;

typedef struct {
    CtResult *result;
    const Times *functions;
    CtBlockRecords *endings;
    CtNumbering *blocks;
} BlockSearch;

/* A function's, as they are kept for an event. */
typedef struct {
    CtId function;
    double doubt;
} Doubt;

static void free_endings(void *endings)
{
    ct_block_records_clear(endings);
    g_free(endings);
}

/* For each block that has been asked about, in any rank: whether it calls or returns, as a gboolean. */
static CtBlockRecords *endings_of(CtResult *result)
{
    CtBlockRecords *endings = g_datalist_get_data(ct_result_derived_from_code(result), "endings");
    if (!endings) {
        endings = g_new(CtBlockRecords, 1);
        *endings = ct_block_records(result, sizeof(gboolean));
        g_datalist_set_data_full(ct_result_derived_from_code(result), "endings", endings, free_endings);
    }
    return endings;
}

static bool transfers(const BlockSearch *search, CtId location, uint32_t extent)
{
    gboolean *answer = ct_block_records_find(search->endings, location, extent);
    if (!answer) {
        answer = ct_block_records_add(search->endings, location, extent);
        *answer = ct_block_calls_or_returns(search->result, location, extent);
    }
    return *answer;
}

static void add_blocks(const CtTallyKey *context G_GNUC_UNUSED, const CtMeasurement *blocks, size_t count,
                       void *data)
{
    const BlockSearch *search = data;
    const CtLocation *locations = ct_result_location(search->result, 0);
    for (const CtMeasurement *at = blocks; at < blocks + count; at++) {
        if (search->functions[locations[at->location].function].own == 0 || at->extent == 0 ||
            !transfers(search, at->location, at->extent))
            continue;
        Block *block =
            ct_numbered(search->blocks, ct_number(search->blocks, &(Block){at->location, at->extent}));
        block->executions += (double)at->value;
    }
}

/* The translator replaces every call and return, by a look-up that is slower or by inlining that is faster.
 */
static void add_transfers(CtResult *result, CtId run, Times *functions)
{
    g_autoptr(CtNumbering) blocks = ct_numbering_new(sizeof(Block), offsetof(Block, executions));
    ct_tally_scan(result, ct_result_event_of_kind(result, run, CT_EVENT_BLOCKS), &(CtScope){0}, add_blocks,
                  &(BlockSearch){result, functions, endings_of(result), blocks});
    for (uint32_t i = 0; i < ct_numbering_count(blocks); i++) {
        const Block *block = ct_numbered(blocks, i);
        Times *times = &functions[ct_result_location(result, block->location)->function];
        double doubtful = DOUBT_OF_TRANSFER * block->executions;
        if (doubtful >= NEGLIGIBLE_DOUBT * times->own)
            times->doubtful += doubtful;
    }
}

static GArray *find_doubts(CtResult *result, CtId event)
{
    CtId count = ct_result_count(result, CT_FUNCTIONS) + 1;
    g_autofree Times *functions = g_new0(Times, count);
    g_autoptr(GPtrArray) entries = ct_tally(result, event, &(CtScope){CT_NEED_CODE});
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        Times *times = &functions[function_of(result, entry)];
        if (entry->key.flags & CT_SAMPLE_ADDED_CODE) {
            times->doubtful += DOUBT_OF_ADDED_CODE * entry->value;
            continue;
        }
        times->own += entry->value;
        times->doubtful += entry->key.flags & CT_SAMPLE_FIRST_TIER ? DOUBT_OF_FIRST_TIER * entry->value : 0;
    }
    add_transfers(result, ct_result_event(result, event)->run, functions);
    GArray *doubts = g_array_new(FALSE, FALSE, sizeof(Doubt));
    for (CtId id = 1; id < count; id++) {
        if (functions[id].own > 0) {
            Doubt found = {id, is_translating(result, id) ? DOUBT_OF_TRANSLATING
                                                          : functions[id].doubtful / functions[id].own};
            g_array_append_val(doubts, found);
        }
    }
    return doubts;
}

double *ct_own_time_doubts(CtResult *result, CtId event)
{
    if (!ct_event_is_under_translator(result, ct_result_event(result, event)))
        return NULL;
    GHashTable *of_events = g_datalist_get_data(ct_result_derived(result), "doubts");
    if (!of_events) {
        of_events = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        g_datalist_set_data_full(ct_result_derived(result), "doubts", of_events,
                                 (GDestroyNotify)g_hash_table_unref);
    }
    GArray *found = g_hash_table_lookup(of_events, GUINT_TO_POINTER(event));
    if (!found)
        g_hash_table_insert(of_events, GUINT_TO_POINTER(event), found = find_doubts(result, event));
    double *doubts = g_new0(double, ct_result_count(result, CT_FUNCTIONS) + 1);
    for (guint i = 0; i < found->len; i++)
        doubts[g_array_index(found, Doubt, i).function] = g_array_index(found, Doubt, i).doubt;
    return doubts;
}

bool ct_own_time_is_withheld(double time, double doubtful, bool is_of_code)
{
    return doubtful > (is_of_code ? MOST_DOUBT : MOST_DOUBT_OF_MIX) * time &&
           fabs(doubtful - DOUBT_OF_TRANSLATING * time) > ROUNDING * time;
}

static void add_times(CtResult *result, CtId id, const CtPhaseMap *map, Times *phases)
{
    const CtEvent *event = ct_result_event(result, id);
    bool is_left_out = ct_event_is_left_out(result, event);
    g_autofree double *doubts = ct_own_time_doubts(result, id);
    CtScope scope = {CT_NEED_CODE | (map ? CT_NEED_PHASE : 0), .phases = map};
    g_autoptr(GPtrArray) entries = ct_tally(result, id, &scope);
    for (guint i = 0; i < entries->len; i++) {
        const CtTallyEntry *entry = entries->pdata[i];
        Times *times = &phases[entry->key.phase];
        double seconds = entry->value * event->scale / CT_NS_PER_SECOND;
        CtId function = function_of(result, entry);
        times->translated += doubts ? seconds : 0;
        if (is_left_out || entry->key.flags & CT_SAMPLE_ADDED_CODE || is_translating(result, function))
            continue;
        times->own += seconds;
        times->doubtful += doubts ? seconds * doubts[function] : 0;
    }
}

/* A simulated run is so much longer that it also waits longer for a CPU or for other threads. Gives the share
 * of its waiting that the native run's length leaves room for. */
static double native_share_of_waits(const CtResult *result, CtId run, const Times *phases,
                                    const double *seconds, guint count)
{
    if (!ct_run_is_simulated(result, run) || !ct_run_is_timing(result, run + 1))
        return 1;
    double counted = (double)ct_result_run(result, run)->duration / CT_NS_PER_SECOND;
    double native = (double)ct_result_run(result, run + 1)->duration / CT_NS_PER_SECOND;
    for (guint phase = 0; phase < count; phase++) {
        double busy = MIN(seconds[phase], phases[phase].translated);
        counted -= busy;
        native -= busy > 0 ? busy * phases[phase].own / phases[phase].translated : 0;
    }
    return counted > 0 ? CLAMP(native / counted, 0, 1) : 1;
}

/* As much of the elapsed time as the samples could fill shrinks as they do. The rest was waiting. */
void ct_own_time_correct(CtResult *result, CtId run, const CtPhaseMap *map, double *seconds)
{
    if (!ct_result_is_exact(result))
        return;
    Times phases[CT_PHASE_NUMBER_LIMIT] = {0};
    CtId last_run = ct_run_is_timing(result, run + 1) ? run + 1 : run;
    for (CtId each = run; each <= last_run; each++)
        for (CtId id = 0; (id = ct_result_next_event(result, each, id));)
            if (ct_result_event(result, id)->method == CT_METHOD_SAMPLED)
                add_times(result, id, map, phases);
    guint count = map ? CT_PHASE_NUMBER_LIMIT : 1;
    double waits = native_share_of_waits(result, run, phases, seconds, count);
    for (guint phase = 0; phase < count; phase++) {
        const Times *times = &phases[phase];
        if (times->translated == 0 || seconds[phase] == 0)
            continue;
        double busy = MIN(seconds[phase], times->translated);
        double own = busy * times->own / times->translated;
        seconds[phase] = own + waits * (seconds[phase] - busy);
        bool is_unknown = times->own == 0 && busy > MOST_DOUBT * seconds[phase];
        if (is_unknown || ct_own_time_is_withheld(times->own, times->doubtful, false))
            seconds[phase] = NAN;
    }
}

void ct_own_time_add_note(const CtResult *result, GPtrArray *notes)
{
    static const char cause[] = "A time is missing where counting may have changed it by over 15%.";
    const CtRun *run = ct_result_first_run(result);
    if (ct_run_is_timing(result, 2))
        ct_notes_add(notes,
                     "Some phases have no seconds, since they were too short for the native run's samples.");
    else if (ct_run_is_simulated(result, 1) && run->rank < 0)
        ct_notes_add(notes,
                     "Times are missing, since simulating changes them. A second, native run gives them: "
                     "clocktick record --simulate --multi-run -- %s",
                     run->command);
    else if (run->rank >= 0)
        ct_notes_add(notes, "%s To get it, run the job again under 'clocktick record' without --exact.",
                     cause);
    else
        ct_notes_add(notes, "%s A second, native run gives it: clocktick record --exact --multi-run -- %s",
                     cause, run->command);
}
