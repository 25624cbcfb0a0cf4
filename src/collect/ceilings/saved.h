/* Keeps each machine's ceilings in the user's cache folder. Many machines may share that folder, so a machine
 * is known by its host name, its CPU and its numbers of cores, as a run describes them. CLOCKTICK_CEILINGS in
 * the environment stands in for what was saved, as literals. */
#pragma once

#include "result/ceilings.h"

/* All zeros if there are none. With `cpus` (int), their measuring must have been allowed on all of those. */
CtCeilings ct_ceilings_load(const CtRun *machine, const GArray *cpus);

/* Replaces the machine's, unless they are of more threads. The caller saves only sound ones. */
bool ct_ceilings_save(const CtRun *machine, const GArray *cpus, const CtCeilings *ceilings, GError **error);

bool ct_is_same_machine(const CtRun *one, const CtRun *other);
