/* Phases from samples. There are too few samples to give each interval a signature, so functions are grouped
 * instead, by their neighbours: two belong together if the samples just before and after theirs
 * fall in the same functions. Each thread's samples are then labelled as a sequence, which lets a function
 * such as memcpy belong to whichever phase it is called in. */
#include "analysis/phases/draft.h"

#include <stdlib.h>

#include "analysis/code/spin_finder.h"
#include "base/error.h"
#include "base/order.h"
#include "phases/sequence.h"

enum {
    NEIGHBOURS = 2, /* samples on either side */
    LEAST_SAMPLES = 4,
    GROUPED_SYMBOLS = 256,
    /* A thread that goes unsampled for this many periods was asleep or spinning, and in no phase. */
    PAUSE_PERIODS = 4,
    PERIOD_PROBE = 255,
};

static const double LEAST_PHASE_SHARE = 0.01;

typedef struct {
    char *name;
    bool in_library;
    guint index;
    double samples;
    CtSignature *neighbours; /* only for those that are grouped */
    guint piece;
} Symbol;

/* One thread's samples, without its spin-waiting. */
typedef struct {
    CtPhaseMap *map;
    CtId thread;
    GArray *times;   /* uint64_t, rising */
    GArray *symbols; /* uint32_t */
    uint64_t period;
} Track;

typedef struct {
    CtPhaseDraft *draft;
    GPtrArray *symbols;
    GHashTable *symbol_by_name;
    GPtrArray *tracks;
    Symbol **symbol_of_location;

    /* The result being read. */
    CtResult *result;
    CtPhaseMap *map;
    CtSpinFinder *spin;
    Track **track_of_thread;
} Reading;

static void free_symbol(void *data)
{
    Symbol *symbol = data;
    g_free(symbol->name);
    g_free(symbol->neighbours);
    g_free(symbol);
}

static void free_track(void *data)
{
    Track *track = data;
    g_array_unref(track->times);
    g_array_unref(track->symbols);
    g_free(track);
}

static Symbol *symbol_at(Reading *reading, const CtLocation *location)
{
    bool in_library;
    g_autofree char *name = ct_phase_draft_name(reading->result, location, &in_library);
    Symbol *symbol = g_hash_table_lookup(reading->symbol_by_name, name);
    if (!symbol) {
        symbol = g_new(Symbol, 1);
        *symbol = (Symbol){g_steal_pointer(&name), in_library, reading->symbols->len};
        g_ptr_array_add(reading->symbols, symbol);
        g_hash_table_insert(reading->symbol_by_name, symbol->name, symbol);
    }
    return symbol;
}

/* A sample whose stack took a while to recover is stored a few seconds late. */
static void insert_in_order(Track *track, uint64_t time, uint32_t symbol)
{
    guint at = track->times->len;
    while (at > 0 && g_array_index(track->times, uint64_t, at - 1) > time)
        at--;
    g_array_insert_val(track->times, at, time);
    g_array_insert_val(track->symbols, at, symbol);
}

static void add_samples(const CtMeasurement *measurements, size_t count, void *data)
{
    Reading *reading = data;
    for (const CtMeasurement *sample = measurements; sample < measurements + count; sample++) {
        const CtLocation *location = ct_result_location(reading->result, sample->location);
        if (ct_spin_finder_next_sample(reading->spin, sample)) {
            reading->draft->spins = true;
            continue;
        }
        Symbol **symbol = &reading->symbol_of_location[sample->location];
        if (!*symbol)
            *symbol = symbol_at(reading, location);
        Track **track = &reading->track_of_thread[sample->thread];
        if (!*track) {
            *track = g_new(Track, 1);
            **track = (Track){reading->map, sample->thread, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                              g_array_new(FALSE, FALSE, sizeof(uint32_t))};
            g_ptr_array_add(reading->tracks, *track);
        }
        (*symbol)->samples++;
        insert_in_order(*track, sample->time, (*symbol)->index);
    }
}

static int compare_times(const void *left, const void *right)
{
    return CT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median time between samples. */
static uint64_t usual_period(const Track *track)
{
    const uint64_t *times = (const uint64_t *)track->times->data;
    uint64_t gaps[PERIOD_PROBE] = {1};
    guint count = MIN(track->times->len - 1, PERIOD_PROBE);
    for (guint i = 0; i < count; i++) {
        size_t at = (size_t)i * (track->times->len - 1) / count;
        gaps[i] = MAX(times[at + 1] - times[at], 1);
    }
    qsort(gaps, count, sizeof *gaps, compare_times);
    return gaps[count / 2];
}

/* The gaps between the samples of a thread that seldom runs are sleep, so the run's busiest thread bounds the
 * period. */
static void find_periods(GPtrArray *tracks, guint first)
{
    const Track *busiest = NULL;
    for (guint i = first; i < tracks->len; i++) {
        Track *track = tracks->pdata[i];
        track->period = usual_period(track);
        if (!busiest || track->times->len > busiest->times->len)
            busiest = track;
    }
    for (guint i = first; i < tracks->len; i++) {
        Track *track = tracks->pdata[i];
        track->period = MIN(track->period, busiest->period);
    }
}

/* Each run's first sampled event stands for it. */
static void read_result(Reading *reading)
{
    CtResult *result = reading->result;
    g_auto(CtSpinFinder) spin = ct_spin_finder(result);
    g_autofree Track **tracks = g_new0(Track *, ct_result_count(result, CT_THREADS) + 1);
    g_autofree bool *run_is_read = g_new0(bool, ct_result_count(result, CT_RUNS) + 1);
    Reading own = *reading;
    own.spin = &spin;
    own.track_of_thread = tracks;
    for (CtId id = 1; id <= ct_result_count(result, CT_EVENTS); id++) {
        const CtEvent *event = ct_result_event(result, id);
        if (event->method == CT_METHOD_SAMPLED && !run_is_read[event->run]) {
            run_is_read[event->run] = true;
            guint first = reading->tracks->len;
            ct_result_scan(result, id, 0, G_MAXUINT64, add_samples, &own);
            find_periods(reading->tracks, first);
        }
    }
}

static Symbol *nth_symbol(const Reading *reading, const Track *track, guint position)
{
    return reading->symbols->pdata[g_array_index(track->symbols, uint32_t, position)];
}

static int compare_samples(const void *left, const void *right)
{
    double a = (*(Symbol *const *)left)->samples;
    double b = (*(Symbol *const *)right)->samples;
    return CT_COMPARE(b, a);
}

static void add_neighbours(const Reading *reading, const Track *track)
{
    for (guint i = 0; i < track->symbols->len; i++) {
        CtSignature *neighbours = nth_symbol(reading, track, i)->neighbours;
        for (guint j = i - MIN(i, NEIGHBOURS); neighbours && j <= i + NEIGHBOURS && j < track->symbols->len;
             j++)
            if (j != i)
                ct_signature_add(neighbours, ct_feature("", g_array_index(track->symbols, uint32_t, j)), 1);
    }
}

static void link_neighbours(const Reading *reading, const Track *track, CtPhaseFinder *finder)
{
    for (guint i = 1; i < track->symbols->len; i++) {
        const Symbol *from = nth_symbol(reading, track, i - 1);
        const Symbol *to = nth_symbol(reading, track, i);
        if (from->neighbours && to->neighbours)
            ct_phase_finder_link(finder, from->piece, to->piece, 1);
    }
}

/* Starts the fit with each frequent function in the phase of its group. */
static void group_symbols(const Reading *reading, CtPhaseFit *fit)
{
    g_autoptr(GPtrArray) frequent = g_ptr_array_new();
    g_ptr_array_extend(frequent, reading->symbols, NULL, NULL);
    g_ptr_array_sort(frequent, compare_samples);
    Symbol **symbols = (Symbol **)frequent->pdata;
    guint count = 0;
    while (count < MIN(frequent->len, GROUPED_SYMBOLS) &&
           (count == 0 || symbols[count]->samples >= LEAST_SAMPLES))
        symbols[count++]->neighbours = g_new0(CtSignature, 1);
    for (guint i = 0; i < reading->tracks->len; i++)
        add_neighbours(reading, reading->tracks->pdata[i]);

    g_autoptr(CtPhaseFinder) finder = ct_phase_finder_new();
    for (guint i = 0; i < count; i++) {
        ct_signature_normalise(symbols[i]->neighbours);
        symbols[i]->piece = ct_phase_finder_add(finder, symbols[i]->neighbours, symbols[i]->samples);
    }
    for (guint i = 0; i < reading->tracks->len; i++)
        link_neighbours(reading, reading->tracks->pdata[i], finder);
    guint phases[CT_PIECE_LIMIT];
    ct_phase_fit_init(fit, ct_phase_finder_run(finder, reading->draft->wanted, 1, phases),
                      reading->symbols->len);
    for (guint i = 0; i < count; i++)
        ct_phase_fit_see(fit, symbols[i]->index, phases[symbols[i]->piece], symbols[i]->samples);
}

/* Gives each sample's phase, which the fit then counts as seen. The caller frees them. */
static uint8_t *label_track(const Track *track, CtPhaseFit *fit)
{
    const uint32_t *symbols = (const uint32_t *)track->symbols->data;
    uint8_t *phases = g_malloc(track->symbols->len);
    ct_phase_fit_label(fit, symbols, track->symbols->len, phases);
    for (guint i = 0; i < track->symbols->len; i++)
        ct_phase_fit_see(fit, symbols[i], phases[i], 1);
    return phases;
}

static void add_stretches(CtPhaseDraft *draft, const Track *track, const uint8_t *phases)
{
    const uint64_t *times = (const uint64_t *)track->times->data;
    uint64_t period = track->period;
    GArray *stretches = track->map->stretches;
    double entries[CT_PHASE_LIMIT] = {0};
    for (guint i = 0; i < track->times->len; i++) {
        bool continues = i > 0 && phases[i] == phases[i - 1];
        bool paused = i == 0 || times[i] - times[i - 1] > PAUSE_PERIODS * period;
        if (continues && !paused) {
            g_array_index(stretches, CtPhaseStretch, stretches->len - 1).end = times[i];
            continue;
        }
        uint64_t start = paused ? times[i] - MIN(period, times[i]) : times[i - 1];
        g_array_append_vals(stretches, &(CtPhaseStretch){track->thread, phases[i] + 1, start, times[i]}, 1);
        entries[phases[i]] += !continues;
        draft->occurrences[phases[i]] = MAX(draft->occurrences[phases[i]], entries[phases[i]]);
    }
}

static void label_tracks(const Reading *reading, CtPhaseFit *fit)
{
    CtPhaseDraft *draft = reading->draft;
    double least_share = draft->wanted ? 0 : LEAST_PHASE_SHARE;
    /* The first pass learns which phases share which functions, and which groups were only noise. */
    ct_phase_fit_settle(fit, 0);
    for (guint i = 0; i < reading->tracks->len; i++)
        g_free(label_track(reading->tracks->pdata[i], fit));
    if (!draft->wanted)
        ct_phase_fit_merge_alike(fit);
    ct_phase_fit_settle(fit, least_share);
    for (guint i = 0; i < reading->tracks->len; i++) {
        g_autofree uint8_t *phases = label_track(reading->tracks->pdata[i], fit);
        add_stretches(draft, reading->tracks->pdata[i], phases);
    }

    draft->count = fit->phase_count;
    for (guint phase = 0; phase < draft->count; phase++) {
        draft->phase_of_piece[phase] = phase;
        for (guint i = 0; i < reading->symbols->len; i++) {
            const Symbol *symbol = reading->symbols->pdata[i];
            double seen = fit->seen[i * fit->phase_count + phase];
            if (seen > 0)
                ct_labeller_add(draft->labeller, phase, symbol->name, symbol->in_library, seen);
        }
    }
}

bool ct_phase_draft_from_samples(CtPhaseDraft *draft, GError **error)
{
    g_autoptr(GPtrArray) symbols = g_ptr_array_new_with_free_func(free_symbol);
    g_autoptr(GHashTable) symbol_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(free_track);
    const CtResult *first = ct_results_get(draft->results, 0, error);
    if (!first)
        return false;
    g_autofree Symbol **of_locations = g_new0(Symbol *, ct_result_count(first, CT_LOCATIONS) + 1);
    Reading reading = {draft, symbols, symbol_by_name, tracks, of_locations};
    for (guint index = 0; index < ct_results_count(draft->results); index++) {
        reading.map = draft->maps[index];
        reading.result = ct_results_get(draft->results, index, NULL);
        read_result(&reading);
    }
    if (tracks->len == 0)
        return ct_fail(error, CT_ERROR_INPUT,
                       "phases come from which code ran, and this result has no samples. "
                       "Record with 'clocktick isa -- ./program' or 'clocktick record'.");
    g_auto(CtPhaseFit) fit;
    group_symbols(&reading, &fit);
    label_tracks(&reading, &fit);
    return true;
}
