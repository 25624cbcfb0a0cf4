/* Compares the CPU time that a source saw with what the OS charged the command, so that the difference is
 * never passed over in silence. */
#pragma once

#include "collect/session/session.h"

/* For perf events, at the last commit. `seen_time` is the CPU time for which the kernel kept them on the
 * command's threads. Marks the run as partial if much is missing. */
void ct_unmeasured_check(const CtSessionParts *parts, uint64_t seen_time);

/* Adds a module and a function of that name, for time whose code is not known. */
CtId ct_unmeasured_location(CtWriter *writer, const char *name, CtModuleKind kind);

/* For a sampler whose samples add up to CPU time, but which cannot reach every thread in time. */
typedef struct CtUnsampled CtUnsampled;

/* `parts` must outlive it. */
CtUnsampled *ct_unsampled_new(const CtSessionParts *parts, uint64_t period);
void ct_unsampled_free(CtUnsampled *unsampled);

/* Call it at each commit, with the time that all samples so far stand for. */
void ct_unsampled_update(CtUnsampled *unsampled, uint64_t sampled_time);

/* After the last update: whether more is missing than the rounding of samples explains. */
bool ct_unsampled_matters(const CtUnsampled *unsampled);

/* Writes the samples that were missed, in the function "[unsampled]", and adds a note. Returns how many. */
uint64_t ct_unsampled_write(const CtUnsampled *unsampled, CtId event, CtState state);
