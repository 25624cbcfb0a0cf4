/* A thread's trace: the addresses that translated code has written down and the model has yet to see. It is a
 * list of entries in the thread's own memory, and is replayed when it is full or an interval ends.
 *
 * A plain entry is one reference. A loop whose addresses all advance by steps that never change writes one
 * record as it is entered, with the values that they follow from, and then only keeps storing one of its
 * registers in `progress`. The next such loop, or the replay, moves that into the record. */
#pragma once

#include "exact/runtime/base/context.h"

enum {
    CT_TRACE_SIZE = 128 << 10,
    CT_TRACE_SLACK = 32 << 10, /* room is checked once in a block, and this is more than any writes */
    /* A position's top byte is 0 until the trace is full. */
    CT_TRACE_FULL = 1 << 24,
    CT_TRACE_START = CT_TRACE_FULL - CT_TRACE_SIZE,
    CT_TRACE_NO_LOOP = CT_TRACE_START - 16, /* a spare entry */
    CT_TRACE_BASE = CT_CONTEXT_SIMULATION - CT_TRACE_NO_LOOP,
    CT_TRACE_MEMORY = CT_TRACE_FULL + CT_TRACE_SLACK - CT_TRACE_NO_LOOP,
    CT_LARGEST_REFERENCE = 127,
    CT_TRACE_NUMBERS = 1 << 22,
};

/* With a size of 0 the entry starts a record, and the kind is a CtTraceRecordKind. */
typedef union {
    struct {
        uint32_t size : 8;
        uint32_t kind : 2;    /* a CtAccessKind */
        uint32_t number : 22; /* of the instruction */
    };
    uint32_t bits;
} CtReferenceTag;

typedef struct {
    uint64_t address;
    CtReferenceTag tag;
    uint32_t extra;
} CtTraceEntry;

typedef enum {
    CT_TRACE_LOOP,      /* `number` is a CtAffineLoop, `address` its progress, and its inputs follow */
    CT_TRACE_GATHER,    /* a CtGatherRecord */
    CT_TRACE_SEGMENT,   /* `number` is the prefix whose base is to be added, and `extra` the real tag */
    CT_TRACE_ALLOCATOR, /* a CtAllocatorRecord */
} CtTraceRecordKind;

typedef union {
    struct {
        uint8_t lanes;
        uint8_t index_size;
        uint8_t scale;
    };
    uint32_t bits;
} CtGatherLayout;

typedef struct {
    CtTraceEntry entry; /* `address` is the base, and `extra` the tag of each element */
    CtGatherLayout layout;
    uint64_t idle_lanes;
    int32_t indices[16];
} CtGatherRecord;

/* `number` is the CtAllocator that is being entered, or CT_NO_ALLOCATOR at a return. */
typedef struct {
    CtTraceEntry entry; /* `address` is the stack pointer */
    uint64_t values[3]; /* the arguments, or the result */
    uint64_t return_address;
} CtAllocatorRecord;

enum {
    CT_LINEAR_TERMS = 3,
    CT_LOOP_INPUT_LIMIT = 64,
    CT_LOOP_STREAM_LIMIT = 96,
};

/* A constant, plus inputs that each have a factor. The unused factors are last, and 0. */
typedef struct {
    int64_t constant;
    int32_t factors[CT_LINEAR_TERMS];
    uint8_t inputs[CT_LINEAR_TERMS];
    bool is_unknown;
} CtLinear;

typedef struct {
    CtLinear start;
    CtLinear stride;
    CtReferenceTag tag;
} CtAffineReference;

/* Input 0 is the register that shows its progress. */
typedef struct {
    CtLinear step; /* of that register */
    uint8_t input_count;
    uint8_t reference_count;
    bool is_repeat; /* a `rep` instruction, whose references advance as that register does */
    CtAffineReference references[];
} CtAffineLoop;

typedef struct {
    uint32_t block;
    uint32_t offset;
} CtInstructionPlace;

static inline CtTraceEntry *ct_trace_at(CtContext *context, uint32_t position)
{
    return (CtTraceEntry *)((char *)context + CT_TRACE_BASE + position);
}

static inline uint32_t ct_loop_record_size(const CtAffineLoop *loop)
{
    return CT_ALIGN(sizeof(CtTraceEntry) + loop->input_count * sizeof(uint64_t), sizeof(CtTraceEntry));
}

/* The tables that tags refer to. Callers that add hold the lock. */

/* For one more translation. */
bool ct_trace_make_room(uint32_t counters);

/* Numbers the next instruction of a fragment's block. A block's numbers are consecutive. */
void ct_trace_add_instruction(CtInstructionPlace place);
uint32_t ct_trace_first_instruction(uint32_t block);
CtInstructionPlace ct_trace_instruction(uint32_t number);

/* Copies it, and gives its number. */
uint32_t ct_trace_add_loop(const CtAffineLoop *loop);
const CtAffineLoop *ct_trace_loop(uint32_t number);
