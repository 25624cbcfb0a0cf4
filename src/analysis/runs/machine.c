#include "analysis/runs/machine.h"

#include <math.h>

#include "base/notes.h"
#include "collect/ceilings/saved.h"
#include "events/host/cache_spec.h"

enum {
    MIB = 1024 * 1024,
};

/* Sizes of caches that differ by no more than this factor are much the same. */
static const double ALIKE = 2;

CtCeilings ct_run_ceilings(const CtRun *run, GPtrArray *notes)
{
    CtCeilings own = ct_ceilings_from_literals(run->literals);
    CtCeilings saved = own.threads == 0 || own.was_busy ? ct_ceilings_load(run, NULL) : (CtCeilings){0};
    if (saved.threads == 0 || saved.threads < own.threads)
        return own;
    if (notes)
        ct_notes_add(notes, "The result has no %sceilings, so these are the ones that were saved for %s.",
                     own.threads ? "sound " : "", run->host);
    return saved;
}

CtSimulatedMachine ct_simulated_machine(CtResults *results)
{
    for (guint index = 0; index < ct_results_count(results); index++) {
        const CtResult *result = ct_results_get(results, index, NULL);
        for (CtId id = 1; result && id <= ct_result_count(result, CT_EVENTS); id++) {
            const CtEvent *event = ct_result_event(result, id);
            if (event->method == CT_METHOD_SIMULATED && !event->is_background)
                return (CtSimulatedMachine){ct_result_run(result, event->run), event};
        }
    }
    return (CtSimulatedMachine){0};
}

/* Whether the simulated caches can pass for the ones that the native run had. */
static bool check_caches(const CtSimulatedMachine *machine, const CtCeilings *ceilings, GPtrArray *notes)
{
    CtCacheSpec spec;
    if (!machine->event || !ct_cache_spec_of_event(machine->event, &spec))
        return true;
    double usable = ceilings->llc_size / MIB, simulated = (double)spec.levels[CT_HOST_L3].size / MIB;
    if (spec.is_host && usable >= 1 && simulated > ALIKE * usable)
        ct_notes_add(
            notes,
            "A thread could keep only about %.0f of the last level's %.0f MiB, as is usual where virtual "
            "machines share it. Data between those sizes really comes from memory, which --cache LLC=%.0fM "
            "simulates.",
            usable, simulated, exp2(round(log2(usable))));
    return spec.is_host || (simulated <= ALIKE * usable && usable <= ALIKE * simulated);
}

const char *ct_machine_qualify(const CtSimulatedMachine *machine, const CtCeilings *ceilings,
                               GPtrArray *notes)
{
    if (ceilings->threads == 0)
        ct_notes_add(
            notes,
            "There are no ceilings to compare with. Run 'clocktick roofline --measure' on %s while it is "
            "idle, and view the result again from the same home folder.",
            machine->run->host);
    else if (ceilings->was_busy)
        ct_notes_add(notes,
                     "Other work ran while the ceilings were measured, so the true ones may be higher. "
                     "'clocktick roofline --measure' replaces them, if %s is idle then.",
                     machine->run->host);
    if (!check_caches(machine, ceilings, notes))
        return "The traffic is that of --cache but the times are this machine's, so what follows holds for "
               "neither "
               "unless their caches are alike. ";
    return ceilings->was_busy ? "The ceilings are a busy machine's, so the percentages may be too high. "
                              : "";
}
