/* Unwinds a whole stack, from whatever memory holds it. */
#pragma once

#include "symbols/unwind.h"

typedef struct {
    CtUnwindPoint *point;
    uint64_t address; /* the process's own, for that point */
} CtCaller;

typedef struct {
    CtStackEnd end;
    uint64_t reach; /* how many bytes from the stack pointer up a copy needs, to get as far */
} CtWalkOutcome;

/* Appends a CtCaller to `callers` for each frame above `frame`, which stands at `point`. */
CtWalkOutcome ct_unwind_walk(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                             CtUnwindFrame frame, CtStackMemory *memory, GArray *callers);

/* The bytes that a sample copied, from `start` up. */
typedef struct {
    CtStackMemory memory;
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
} CtStackCopy;

CtStackCopy ct_stack_copy(uint64_t start, const uint8_t *bytes, size_t size);
