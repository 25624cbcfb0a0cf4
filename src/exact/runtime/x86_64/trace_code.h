/* Writes the code that adds to the thread's trace, if the caches are simulated. None of it changes the flags
 * or a vector register. */
#pragma once

#include "exact/runtime/plan/tracing.h"
#include "exact/runtime/x86_64/emit.h"

typedef struct {
    const CtDecoded *first;
    uint32_t block;
    const CtLoopTrace *loop;
    bool has_room; /* it has been checked in this block */
    size_t written;
    CtBlockTrace plan;
} CtBlockTracer;

/* NULL unless the caches are simulated, and the two after it then do nothing. It lasts until the next call.
 * `is_hot` is false for a fragment's block, which comes first. `loop` is NULL, or was planned for this block,
 * whose ways in then have ct_trace_enter_loop. */
CtBlockTracer *ct_trace_begin_block(const uint8_t *code, const CtDecoded *first, const CtDecoded *end,
                                    uint32_t block, bool is_hot, const CtLoopTrace *loop);
void ct_trace_before(CtEmitter *out, CtBlockTracer *tracer, const uint8_t *code, const CtDecoded *step);
void ct_trace_after(CtEmitter *out, const CtBlockTracer *tracer, const CtDecoded *step);

void ct_trace_enter_loop(CtEmitter *out, const CtLoopTrace *loop);
