/* The threads and address spaces that the runtime has announced: finds them, writes their counts, and frees
 * them once they have ended. One thread at a time may call. Times are on ct_perf_now's clock. */
#pragma once

#include "collect/session/session.h"
#include "exact/shared_memory.h"

typedef struct CtExactThreads CtExactThreads;

/* The arguments must outlive it. `geometry` is NULL unless caches are simulated. With a delayed target, what
 * runs before ct_exact_threads_start is dropped.
 */
CtExactThreads *ct_exact_threads_new(CtSharedMemory *memory, const char *geometry,
                                     const CtSessionParts *parts);
void ct_exact_threads_free(CtExactThreads *threads);

void ct_exact_threads_start(CtExactThreads *threads);

/* Catches up with the target, and writes the counts of the threads that have ended. */
void ct_exact_threads_update(CtExactThreads *threads);

/* Also writes the counts of those that have not. */
void ct_exact_threads_sweep(CtExactThreads *threads, bool last);

/* Frees the threads that had ended by `time`, from before which no more samples will come. */
void ct_exact_threads_forget(CtExactThreads *threads, uint64_t time);

/* Sets the thread of a sample from under translation and, unless it is the kernel's, its location. False
 * if collection was paused. */
bool ct_exact_threads_claim(CtExactThreads *threads, const CtRawSample *sample, CtMeasurement *measurement);

uint64_t ct_exact_threads_instructions(const CtExactThreads *threads);
