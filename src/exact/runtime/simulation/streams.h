/* Shows the model a run of an affine loop. Outside bursts it visits only the sampled lines. */
#pragma once

#include "exact/runtime/simulation/bursts.h"

/* `record` is a CT_TRACE_LOOP, of which `done` passes have been shown. Gives how many have been now. */
uint64_t ct_streams_replay(const CtTraceEntry *record, const CtAffineLoop *loop, uint64_t done,
                           CtBursts *bursts, CtThreadCaches *caches);

/* Notes that the reference was made so many times at this stride. */
void ct_streams_note_stride(CtThreadCaches *caches, CtReferenceTag tag, int64_t stride, uint64_t times);
