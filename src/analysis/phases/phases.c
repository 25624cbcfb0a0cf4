#include "analysis/phases/phases.h"

#include <math.h>

#include "analysis/code/exact_columns.h"
#include "analysis/runs/repeats.h"
#include "analysis/tally/own_time.h"

static void raise_own_seconds(const CtPhaseMap *map, CtResult *result, CtId run, uint64_t from, uint64_t to,
                              double *seconds)
{
    double whole[CT_PHASE_NUMBER_LIMIT] = {0};
    double part[CT_PHASE_NUMBER_LIMIT] = {0};
    double own[CT_PHASE_NUMBER_LIMIT];
    ct_phase_map_raise_seconds(map, run, 0, G_MAXUINT64, whole);
    ct_phase_map_raise_seconds(map, run, from, to, part);
    memcpy(own, whole, sizeof own);
    ct_own_time_correct(result, run, map, own);
    for (guint phase = 0; phase < CT_PHASE_NUMBER_LIMIT; phase++) {
        double found = part[phase] > 0 ? part[phase] * (own[phase] / whole[phase]) : 0;
        if (isnan(found) || found > seconds[phase])
            seconds[phase] = found;
    }
}

/* Exact runs are corrected one by one, so that ranks give the same whether or not they have been merged. */
void ct_phases_raise_seconds(const CtPhaseMap *map, CtResult *result, uint64_t from, uint64_t to,
                             double *seconds)
{
    bool is_exact = ct_result_is_exact(result);
    for (CtId run = is_exact ? 1 : 0; run <= ct_result_count(result, CT_RUNS); run++) {
        if (!is_exact)
            ct_phase_map_raise_seconds(map, run, from, to, seconds);
        else if (!ct_run_is_timing(result, run))
            raise_own_seconds(map, result, run, from, to, seconds);
    }
}

void ct_phases_time_rows(const CtPhases *phases, CtResults *results, uint64_t from, uint64_t to,
                         CtTable *table)
{
    int heading = ct_table_find_heading(table, "phase");
    double seconds[CT_PHASE_NUMBER_LIMIT] = {0};
    bool is_whole = from == 0 && to == G_MAXUINT64;
    for (guint i = 0; is_whole && i < phases->count; i++)
        seconds[i + 1] = i + 1 == phases->spin ? 0 : phases->phases[i].seconds;
    for (guint index = 0; heading >= 0 && !is_whole && index < phases->result_count; index++) {
        CtResult *result = ct_results_get(results, index, NULL);
        if (result)
            ct_phases_raise_seconds(phases->maps[index], result, from, to, seconds);
    }
    for (guint r = 0; heading >= 0 && r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        int64_t phase = row->labels[heading].integer;
        row->seconds = phase > 0 && seconds[phase] > 0 ? seconds[phase] : NAN;
        row->is_untimed = phase > 0 && isnan(seconds[phase]);
    }
}

void ct_phase_clear(CtPhase *phase)
{
    g_free(phase->label);
    g_free(phase->key);
}

void ct_phases_free(CtPhases *phases)
{
    for (guint i = 0; phases->phases && i < phases->count; i++)
        ct_phase_clear(&phases->phases[i]);
    for (guint index = 0; index < phases->result_count; index++)
        ct_phase_map_free(phases->maps[index]);
    g_clear_pointer(&phases->routines, ct_routines_free);
    g_clear_pointer(&phases->lines, ct_routines_free);
    g_free(phases->maps);
    g_free(phases->phases);
    g_ptr_array_unref(phases->notes);
    g_free(phases);
}
