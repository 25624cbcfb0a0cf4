/* Every time in a result that was counted and then run natively is on the counted run's clock, which is
 * slower and, under --simulate, by very different amounts from moment to moment. A rate needs the native
 * time. */
#pragma once

#include "result/reader.h"

typedef struct CtNativeClock CtNativeClock;

/* NULL unless the run after `run` is its timing run. */
CtNativeClock *ct_native_clock_new(CtResult *result, CtId run);
void ct_native_clock_free(CtNativeClock *clock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtNativeClock, ct_native_clock_free)

/* The nanoseconds that the native run took for what the counted one did between these times. */
double ct_native_clock_span(const CtNativeClock *clock, uint64_t from, uint64_t to);
