/* The threads and address spaces that the runtime has announced: finds them, writes their counts, and frees
 * them once they have ended. One thread at a time may call. Times are on ct_perf_now's clock. */
#pragma once

#include "collect/session/session.h"
#include "exact/shared_memory.h"

typedef struct CtRoster CtRoster;

/* The arguments must outlive it. With a delayed target, what runs before ct_roster_start is dropped. */
CtRoster *ct_roster_new(CtSharedMemory *memory, const CtSessionParts *parts);
void ct_roster_free(CtRoster *roster);

void ct_roster_start(CtRoster *roster);

/* Catches up with the target, and writes the counts of the threads that have ended. */
void ct_roster_update(CtRoster *roster);

/* Also writes the counts of those that have not. */
void ct_roster_sweep(CtRoster *roster, bool last);

/* Frees the threads that had ended by `time`, from before which no more samples will come. */
void ct_roster_forget(CtRoster *roster, uint64_t time);

/* Sets the thread of a sample from under translation and, unless it is the kernel's, its location. */
void ct_roster_claim(CtRoster *roster, const CtRawSample *sample, CtMeasurement *measurement);

uint64_t ct_roster_instructions(const CtRoster *roster);
