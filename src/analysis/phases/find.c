#include "analysis/phases/find.h"

#include <math.h>
#include <string.h>

#include "analysis/code/exact_columns.h"
#include "analysis/phases/draft.h"
#include "analysis/phases/routines.h"
#include "analysis/runs/time_axis.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/step.h"
#include "phases/spin.h"

static bool make_draft(CtPhaseDraft *draft, GPtrArray *notes, GError **error)
{
    guint exact = 0;
    for (guint index = 0; index < ct_results_count(draft->results); index++) {
        const CtResult *result = ct_results_get(draft->results, index, error);
        if (!result)
            return false;
        exact += ct_result_is_exact(result);
    }
    if (exact == ct_results_count(draft->results))
        return ct_phase_draft_from_counts(draft, error);
    if (exact > 0)
        return ct_fail(
            error, CT_ERROR_USAGE,
            "phases cannot be matched between exact and sampled results. Give results of one kind.");
    ct_notes_add(notes,
                 "These phases come from samples: one that lasts under about four samples at a time is "
                 "not seen. 'clocktick isa' resolves them to a million instructions.");
    return ct_phase_draft_from_samples(draft, error);
}

/* Sets each draft phase's number by first appearance, or 0 if no thread was ever in it. Gives their count. */
static guint number_phases(const CtPhaseDraft *draft, guint numbers[CT_PHASE_LIMIT])
{
    uint64_t first[CT_PHASE_LIMIT];
    for (guint phase = 0; phase < draft->count; phase++)
        first[phase] = G_MAXUINT64;
    for (guint index = 0; index < ct_results_count(draft->results); index++) {
        const GArray *stretches = draft->maps[index]->stretches;
        for (guint i = 0; i < stretches->len; i++) {
            const CtPhaseStretch *stretch = &g_array_index(stretches, CtPhaseStretch, i);
            guint phase = draft->phase_of_piece[stretch->phase - 1];
            first[phase] = MIN(first[phase], stretch->start);
        }
    }
    guint count = 0;
    for (guint phase = 0; phase < draft->count; phase++) {
        numbers[phase] = first[phase] != G_MAXUINT64;
        count += numbers[phase];
        for (guint other = 0; numbers[phase] && other < draft->count; other++)
            numbers[phase] += first[other] < first[phase] || (first[other] == first[phase] && other < phase);
    }
    return count;
}

/* The time in which threads were blocked then joins that of spin-waiting. */
static bool has_wall_clock(CtResults *results)
{
    for (guint index = 0; index < ct_results_count(results); index++)
        if (ct_result_find_event(ct_results_get(results, index, NULL), 1, CT_WALL_CLOCK))
            return true;
    return false;
}

static bool settle(CtPhaseDraft *draft, CtPhases *found, GError **error)
{
    guint numbers[CT_PHASE_LIMIT] = {0};
    found->count = number_phases(draft, numbers);
    guint number_of_piece[CT_PIECE_LIMIT];
    guint index_of_piece[CT_PIECE_LIMIT];
    for (guint piece = 0; piece < CT_PIECE_LIMIT; piece++) {
        number_of_piece[piece] = numbers[draft->phase_of_piece[piece]];
        index_of_piece[piece] = MAX(number_of_piece[piece], 1) - 1;
    }
    double seconds[CT_PHASE_NUMBER_LIMIT] = {0};
    for (guint index = 0; index < found->result_count; index++) {
        ct_phase_map_settle(found->maps[index], number_of_piece);
        CtResult *result = ct_results_get(draft->results, index, error);
        if (!result)
            return false;
        ct_phases_raise_seconds(found->maps[index], result, 0, G_MAXUINT64, seconds);
    }

    g_auto(GStrv) keys = ct_labeller_labels(draft->labeller, index_of_piece, found->count);
    found->phases = g_new0(CtPhase, found->count + 1);
    for (guint phase = 0; phase < draft->count; phase++) {
        guint number = numbers[phase];
        if (number)
            found->phases[number - 1] =
                (CtPhase){NULL, g_strdup(keys[number - 1]), draft->occurrences[phase], seconds[number]};
    }
    if (found->count < draft->wanted)
        ct_notes_add(found->notes, "Only %u of the %u phases asked for can be told apart in this run.",
                     found->count, draft->wanted);
    if (draft->spins || has_wall_clock(draft->results)) {
        found->phases[found->count++] = (CtPhase){NULL, g_strdup(CT_SPIN_LABEL), NAN, NAN};
        found->spin = found->count;
        for (guint index = 0; index < found->result_count; index++)
            found->maps[index]->spin = found->spin;
    }
    return true;
}

static void add_labels(CtPhases *found, CtResults *results)
{
    guint working = found->count - (found->spin > 0);
    bool blocks = has_wall_clock(results);
    found->routines = ct_routines_new(working);
    found->lines = ct_routines_new(working);
    ct_phases_add_routines(found, results);
    g_auto(GStrv) labels = ct_routines_labels(found->routines);
    for (guint i = 0; i < found->count; i++)
        found->phases[i].label = g_strdup(i < working ? labels[i] : blocks ? "waiting" : CT_SPIN_LABEL);
}

static char *first_function_of(const char *key)
{
    const char *plus = strstr(key, " + ");
    return plus ? g_strndup(key, plus - key) : g_strdup(key);
}

/* A phase's lesser function can change with what is taken for spinning. If just one phase then starts its key
 * as the stored one does, it takes that key. */
static void adopt_key(const char *key, const char *name G_GNUC_UNUSED, void *data)
{
    CtPhases *found = data;
    g_autofree char *first = first_function_of(key);
    CtPhase *match = NULL;
    for (CtPhase *phase = found->phases; phase < found->phases + found->count; phase++) {
        g_autofree char *own_first = first_function_of(phase->key);
        if (!g_str_equal(first, own_first))
            continue;
        if (match || phase->is_named)
            return;
        match = phase;
    }
    if (match) {
        g_free(match->key);
        match->key = g_strdup(key);
    }
}

static void take_names(CtPhases *found, CtResult *result)
{
    for (CtPhase *phase = found->phases; phase < found->phases + found->count; phase++) {
        const char *name = ct_result_phase_name(result, phase->key);
        if (name) {
            g_free(phase->label);
            phase->label = g_strdup(name);
            phase->is_named = true;
        }
    }
}

static bool apply_names(CtPhases *found, CtResults *results, GError **error)
{
    CtResult *result = ct_results_get(results, 0, error);
    if (!result)
        return false;
    take_names(found, result);
    if (!found->wanted && found->spin) {
        ct_result_each_phase_name(result, adopt_key, found);
        take_names(found, result);
    }
    return true;
}

static CtPhases *find_phases(CtResults *results, guint wanted, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("finding phases");
    CtPhases *found = g_new(CtPhases, 1);
    *found = (CtPhases){.wanted = wanted, .result_count = ct_results_count(results), .notes = ct_notes_new()};
    found->maps = g_new(CtPhaseMap *, found->result_count);
    for (guint index = 0; index < found->result_count; index++)
        found->maps[index] = ct_phase_map_new(ct_results_get(results, index, NULL));

    g_autoptr(CtLabeller) labeller = ct_labeller_new(true);
    CtPhaseDraft draft = {results, wanted, found->maps, labeller};
    bool drafted = make_draft(&draft, found->notes, error) && settle(&draft, found, error);
    if (drafted)
        add_labels(found, results);
    if (!drafted || !apply_names(found, results, error))
        g_clear_pointer(&found, ct_phases_free);
    return found;
}

const CtPhases *ct_phases_of(CtResults *results, guint wanted, GError **error)
{
    if (!ct_time_axis_share(results, error))
        return NULL;
    CtPhaseCache *cache = ct_results_phase_cache(results);
    if (!cache->phases || cache->phases->wanted != wanted) {
        g_clear_pointer(&cache->phases, ct_phases_free);
        *cache = (CtPhaseCache){find_phases(results, wanted, error), ct_phases_free};
    }
    return cache->phases;
}
