/* Keeps the samples whose stacks outgrew their copies, until a reading of the held thread stands in for them.
 */
#pragma once

#include "ingest/frames.h"
#include "ingest/raw.h"

typedef struct CtCutSamples CtCutSamples;

/* A sample or a reading, unwound as far as it goes. */
typedef struct {
    CtMeasurement measurement; /* all but its stack */
    CtSampleObserver observer;
    int32_t pid, tid;
    const void *start;    /* in a whole reading, stands for the function that the thread was started in */
    const void *function; /* stands for the user function that was running */
    GArray *path;         /* of CtId: the callers, innermost first */
    bool in_kernel;
    guint kernel_frames; /* how many of the path's first are the kernel's */
    uint64_t bytes;      /* of stack: that a sample copied, or that a reading went through */
} CtUnwound;

/* The last step of every sample: writes it, if it has an event, and shows it to its observer. */
void ct_sample_finish(CtWriter *writer, const CtMeasurement *measurement, CtSampleObserver observer);

/* `writer` and `frames` must outlive it. */
CtCutSamples *ct_cut_samples_new(CtWriter *writer, CtFrames *frames);
void ct_cut_samples_free(CtCutSamples *cut_samples);

/* Each copies what it keeps. */
void ct_cut_samples_add_sample(CtCutSamples *cut_samples, const CtUnwound *sample);
void ct_cut_samples_add_reading(CtCutSamples *cut_samples, const CtUnwound *reading);

/* Writes the samples that have waited long enough or, with `last`, all of them. */
void ct_cut_samples_flush(CtCutSamples *cut_samples, bool last);

/* Writes a thread's samples, and forgets its readings. */
void ct_cut_samples_forget(CtCutSamples *cut_samples, int32_t tid);
