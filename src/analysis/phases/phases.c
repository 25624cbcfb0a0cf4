#include "analysis/phases/phases.h"

#include <math.h>

void ct_phases_time_rows(const CtPhases *phases, CtResults *results, uint64_t from, uint64_t to,
                         CtTable *table)
{
    int heading = ct_table_find_heading(table, "phase");
    double seconds[CT_PHASE_NUMBER_LIMIT] = {0};
    for (guint index = 0; heading >= 0 && index < phases->result_count; index++) {
        const CtResult *result = ct_results_get(results, index, NULL);
        if (result)
            ct_phase_map_raise_seconds(phases->maps[index], result, from, to, seconds);
    }
    for (guint r = 0; heading >= 0 && r < table->rows->len; r++) {
        CtRow *row = table->rows->pdata[r];
        int64_t phase = row->labels[heading].integer;
        row->seconds = phase > 0 && seconds[phase] > 0 ? seconds[phase] : NAN;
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
