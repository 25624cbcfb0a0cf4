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
    uint64_t link;  /* the frame pointer of the frame that has no caller, or 0 */
} CtWalkOutcome;

/* Appends a CtCaller to `callers` for each frame above `frame`, which stands at `point`. */
CtWalkOutcome ct_unwind_walk(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                             CtUnwindFrame frame, CtStackMemory *memory, GArray *callers);

/* Goes on from `point`, where a walk left its copy, for as long as the tables say that frames keep a frame
 * pointer. `returns` are the addresses that the kernel found by those, from that frame's own outwards. */
CtStackEnd ct_unwind_walk_links(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                const uint64_t *returns, size_t count, GArray *callers);

/* The bytes that a sample copied, from `start` up. */
typedef struct {
    CtStackMemory memory;
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
} CtStackCopy;

CtStackCopy ct_stack_copy(uint64_t start, const uint8_t *bytes, size_t size);
