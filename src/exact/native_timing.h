/* Takes the time of an exactly counted program from a second, native run.
 *
 * That run has no intervals, and so no phases. Each of its samples therefore takes the thread, moment and
 * cluster of one that the translated run had in the same code. A function's time is then the native run's,
 * and is divided between phases, threads and moments as it was in the translated run. */
#pragma once

#include "collect/session/session.h"

typedef struct CtNativeTiming CtNativeTiming;

/* `frequency` is that of the timer, or 0 for the default. */
CtNativeTiming *ct_native_timing_new(uint64_t frequency);
void ct_native_timing_free(CtNativeTiming *timing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtNativeTiming, ct_native_timing_free)

/* For the translated run's `open`: remembers its samples. */
void ct_native_timing_watch(CtNativeTiming *timing, CtSession *session);

/* The native run's `open` and `close`. With `matches_regions`, a sample takes its region in that way too,
 * because the markers are ones that a native run does not see. */
bool ct_native_timing_open(CtNativeTiming *timing, CtSession *session, bool matches_regions, GError **error);
void ct_native_timing_close(CtNativeTiming *timing);
