#include "cli/measure/ceilings.h"

#include "base/notes.h"
#include "cli/terminal/messages.h"
#include "collect/ceilings/measure.h"
#include "collect/ceilings/saved.h"
#include "collect/os/affinity.h"
#include "collect/os/cpus.h"
#include "collect/os/rank.h"
#include "collect/session/description.h"

enum {
    STRINGS_SIZE = 256,
};

static CtRun describe_machine(GStringChunk *strings)
{
    return ct_describe_run(&(CtTarget){CT_TARGET_CPUS}, strings);
}

static void save(const GArray *allowed, const CtCeilings *ceilings, GPtrArray *notes)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(STRINGS_SIZE);
    CtRun machine = describe_machine(strings);
    g_autoptr(GError) error = NULL;
    if (ceilings->was_busy)
        ct_notes_add(notes,
                     "other work ran while the ceilings were measured, so the true ones may be higher, and "
                     "these are not saved. Run 'clocktick roofline --measure' when the machine is idle.");
    else if (ceilings->one[CT_CEILING_MEMORY] > 0 && ceilings->all[CT_CEILING_MEMORY] > 0 &&
             !ct_ceilings_save(&machine, allowed, ceilings, &error))
        ct_notes_add(notes, "the ceilings are not saved: %s. XDG_CACHE_HOME names another place.",
                     error->message);
}

bool ct_measure_ceilings(GPtrArray *notes, CtCeilings *ceilings, GError **error)
{
    g_autoptr(GArray) cpus = ct_ceilings_cpus();
    g_autoptr(GArray) allowed = ct_affinity_cpus();
    g_autoptr(GArray) online = ct_cpus_online();
    if (!ct_ceilings_measure(cpus, notes, ceilings, error))
        return false;
    if (allowed->len < online->len)
        ct_notes_add(notes,
                     "this process may use only %u of the machine's %u CPUs, and the ceilings are theirs.",
                     allowed->len, online->len);
    for (CtCeiling i = 0; i < CT_CEILING_COUNT; i++)
        if (ceilings->one[i] > 0 && ceilings->all[i] == 0 && ceilings->was_busy)
            ct_notes_add(notes, "some ceilings of %u threads are missing, since those never ran all at once.",
                         cpus->len);
    save(allowed, ceilings, notes);
    return true;
}

CtCeilings ct_ceilings_to_record(bool may_measure)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(STRINGS_SIZE);
    g_autoptr(GArray) allowed = ct_affinity_cpus();
    CtRun machine = describe_machine(strings);
    CtCeilings ceilings = ct_ceilings_load(&machine, allowed);
    if (!may_measure || !ct_rank_can_run_again())
        return ceilings;
    /* They may have been measured under a smaller quota. */
    g_autoptr(GArray) cpus = ct_ceilings_cpus();
    if (ceilings.threads >= cpus->len)
        return ceilings;
    ct_say("measuring this machine's ceilings, which takes a few seconds.");
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_autoptr(GError) error = NULL;
    if (!ct_measure_ceilings(notes, &ceilings, &error)) {
        ct_notes_add(notes, "there are no ceilings: %s", error->message);
        ceilings = (CtCeilings){0};
    }
    ct_say_notes(notes);
    return ceilings;
}

bool ct_run_was_made_here(const CtRun *run)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(STRINGS_SIZE);
    CtRun machine = describe_machine(strings);
    return ct_is_same_machine(run, &machine);
}
