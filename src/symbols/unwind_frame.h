/* The state that unwinding works on, and what it needs to know of each architecture. */
#pragma once

#include "result/model.h"

enum {
    CT_UNWIND_REGISTER_COUNT = 33,
};

/* The registers as one frame's code sees them. */
typedef struct {
    uint64_t values[CT_UNWIND_REGISTER_COUNT]; /* by DWARF number */
    uint64_t known;                            /* a bit for each of `values` */
    uint64_t pc;
    bool interrupted; /* `pc` is the next instruction to run, rather than a return address */
} CtUnwindFrame;

/* Where the stack's words come from. `read` is false for an address that it does not have. */
typedef struct CtStackMemory {
    bool (*read)(struct CtStackMemory *memory, uint64_t address, uint64_t *word);
} CtStackMemory;

/* A frame's shape, for code that has no unwind tables. The CFA is the caller's stack pointer. */
typedef struct {
    uint8_t cfa_register;
    int8_t cfa_offset;
    int8_t return_offset;        /* from the CFA, or 0 if the return address is in the link register */
    int8_t frame_pointer_offset; /* from the CFA, or 0 if it is not saved */
} CtFrameShape;

typedef struct {
    uint8_t stack_pointer; /* DWARF numbers */
    uint8_t frame_pointer;
    uint8_t program_counter;
    uint8_t link_register; /* where a call puts the return address, or 0 if it pushes it */
    uint8_t register_count;
    uint64_t preserved;      /* a bit for each register that a callee must leave as it was */
    uint64_t signature_bits; /* of a return address, which pointer authentication may have filled */
    uint8_t call_lengths[8]; /* of its call instructions, the likeliest first, up to a 0 */
    CtFrameShape entered;    /* just after the call */
    CtFrameShape pushed;     /* with the frame pointer saved, but not yet set */
    CtFrameShape linked;     /* in the frame-pointer chain */
} CtUnwindArch;

/* NULL for an architecture whose stacks cannot be unwound. */
const CtUnwindArch *ct_unwind_arch(CtArch arch);

static inline bool ct_unwind_frame_get(const CtUnwindFrame *frame, uint64_t number, uint64_t *value)
{
    if (number >= CT_UNWIND_REGISTER_COUNT || !(frame->known >> number & 1))
        return false;
    *value = frame->values[number];
    return true;
}

/* An address within the frame's current instruction. A return address may lie in the next function. */
static inline uint64_t ct_unwind_frame_address(const CtUnwindFrame *frame)
{
    return frame->interrupted ? frame->pc : frame->pc - 1;
}
