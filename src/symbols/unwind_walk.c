#include "symbols/unwind_walk.h"

enum {
    DEPTH_LIMIT = 60000, /* leaves room for the kernel's frames in the deepest stack that a result holds */
    /* An address further than this above a frame's stack pointer is not on its stack. */
    LARGEST_FRAME = 1 << 30,
};

/* Passes reads on, and notes where they fell. */
typedef struct {
    CtStackMemory memory;
    CtStackMemory *source;
    uint64_t start;       /* the innermost frame's stack pointer */
    uint64_t frame_start; /* the current frame's */
    uint64_t reach;
    bool is_exceeded; /* a word of the current frame was not to be had */
} Reads;

static bool read_noting(CtStackMemory *memory, uint64_t address, uint64_t *word)
{
    Reads *reads = (Reads *)memory;
    if (!reads->source->read(reads->source, address, word)) {
        reads->is_exceeded |= address - reads->frame_start <= LARGEST_FRAME;
        return false;
    }
    reads->reach = MAX(reads->reach, address - reads->start + sizeof *word);
    return true;
}

static CtStackEnd why_no_caller(const CtUnwindPoint *point, const Reads *reads, uint64_t pc_before,
                                uint64_t pc_after)
{
    if (!point->rule && (ct_image_kind(point->place.image) != CT_MODULE_JIT || !reads->is_exceeded))
        return CT_STACK_NO_UNWIND_INFO;
    if (pc_after == 0) /* how some thread libraries end a stack */
        return CT_STACK_COMPLETE;
    return reads->is_exceeded && pc_after == pc_before ? CT_STACK_BEYOND_COPY : CT_STACK_BAD_FRAME;
}

CtWalkOutcome ct_unwind_walk(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                             CtUnwindFrame frame, CtStackMemory *memory, GArray *callers)
{
    uint8_t stack_pointer = ct_unwinder_arch(unwinder)->stack_pointer;
    Reads reads = {{read_noting}, memory, frame.values[stack_pointer]};
    while (!point->is_outermost) {
        if (callers->len >= DEPTH_LIMIT)
            return (CtWalkOutcome){CT_STACK_TOO_DEEP, reads.reach};
        reads.frame_start = frame.values[stack_pointer];
        reads.is_exceeded = false;
        uint64_t pc = frame.pc;
        CtCaller caller = {ct_unwinder_step(unwinder, space, point, &reads.memory, &frame)};
        if (!caller.point) {
            CtWalkOutcome outcome = {why_no_caller(point, &reads, pc, frame.pc), reads.reach};
            ct_unwind_frame_get(&frame, ct_unwinder_arch(unwinder)->frame_pointer, &outcome.link);
            return outcome;
        }
        CtUnwindPoint *start = frame.interrupted ? NULL : ct_unwinder_fiber_start(unwinder, caller.point);
        if (start) {
            g_array_append_vals(callers, &(CtCaller){start, frame.pc}, 1);
            break;
        }
        caller.address = ct_unwind_frame_address(&frame);
        g_array_append_val(callers, caller);
        point = caller.point;
    }
    return (CtWalkOutcome){CT_STACK_COMPLETE, reads.reach};
}

CtStackEnd ct_unwind_walk_links(CtUnwinder *unwinder, CtSpace *space, const CtUnwindPoint *point,
                                const uint64_t *returns, size_t count, GArray *callers)
{
    for (size_t i = 0; i < count && point->is_linked && !point->is_outermost; i++) {
        CtUnwindFrame frame = {.pc = returns[i]};
        CtCaller caller = {ct_unwinder_locate(unwinder, space, &frame), ct_unwind_frame_address(&frame)};
        if (!caller.point || !ct_unwind_point_is_call(caller.point))
            break;
        g_array_append_val(callers, caller);
        point = caller.point;
    }
    return point->is_outermost ? CT_STACK_COMPLETE : CT_STACK_BEYOND_COPY;
}

static bool read_copy(CtStackMemory *memory, uint64_t address, uint64_t *word)
{
    const CtStackCopy *copy = (CtStackCopy *)memory;
    uint64_t offset = address - copy->start;
    if (offset > copy->size || copy->size - offset < sizeof *word)
        return false;
    memcpy(word, copy->bytes + offset, sizeof *word);
    return true;
}

CtStackCopy ct_stack_copy(uint64_t start, const uint8_t *bytes, size_t size)
{
    return (CtStackCopy){{read_copy}, start, bytes, size};
}
