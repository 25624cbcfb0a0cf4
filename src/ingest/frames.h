/* Stores each distinct stack frame once. */
#pragma once

#include "result/writer.h"

typedef struct CtFrames CtFrames;

/* `writer` must outlive it. */
CtFrames *ct_frames_new(CtWriter *writer);
void ct_frames_free(CtFrames *frames);

/* The stack that has frames at `locations`, innermost first, on top of `parent`, which may be 0. */
CtId ct_frames_store(CtFrames *frames, CtId parent, const CtId *locations, size_t count);
