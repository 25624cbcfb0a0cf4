/* Sees to it that a signal which reaches the recorder reaches the launched program exactly once, and that the
 * two stop and continue together. One thread at a time may call. Times are on ct_perf_now's clock. */
#pragma once

#include <stdint.h>

#include "collect/target/signal_probe.h"

typedef struct CtRelay CtRelay;

/* `signal_probe` must outlive it, and `program` must not be reaped before it is freed. */
CtRelay *ct_relay_new(pid_t program, CtSignalProbe *signal_probe);
void ct_relay_free(CtRelay *relay);

/* Gives it a signal that the recorder got. False if it was meant for the recorder alone. */
bool ct_relay_add(CtRelay *relay, const siginfo_t *signal);

/* Passes on what is due. Call it again when the signal probe has a report, or at the time returned. */
uint64_t ct_relay_work(CtRelay *relay);
