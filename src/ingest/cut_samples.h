/* Keeps the samples whose stacks outgrew their copies, until a reading of the held thread stands in for them.
 */
#pragma once

#include "ingest/frames.h"

typedef struct CtWaiting CtWaiting;

/* A sample or a reading, unwound as far as it goes. */
typedef struct {
    CtMeasurement measurement; /* all but its stack */
    int32_t pid, tid;
    const void *start;    /* in a whole reading, stands for the function that the thread was started in */
    const void *function; /* stands for the user function that was running */
    GArray *path;         /* of CtId: the callers, innermost first */
    bool in_kernel;
    guint kernel_frames; /* how many of the path's first are the kernel's */
    uint64_t bytes;      /* of stack: that a sample copied, or that a reading went through */
} CtUnwound;

/* `writer` and `frames` must outlive it. */
CtWaiting *ct_waiting_new(CtWriter *writer, CtFrames *frames);
void ct_waiting_free(CtWaiting *waiting);

/* Each copies what it keeps. */
void ct_waiting_add_sample(CtWaiting *waiting, const CtUnwound *sample);
void ct_waiting_add_reading(CtWaiting *waiting, const CtUnwound *reading);

/* Writes the samples that have waited long enough or, with `last`, all of them. */
void ct_waiting_flush(CtWaiting *waiting, bool last);

/* Writes a thread's samples, and forgets its readings. */
void ct_waiting_forget(CtWaiting *waiting, int32_t tid);
