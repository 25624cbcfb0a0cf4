/* What the runtime and the recorder share about the model of the caches. */
#pragma once

#include "exact/form_table.h"

enum {
    CT_LINE_BITS = 6,
    CT_LINE_SIZE = 1 << CT_LINE_BITS,
    CT_PAGE_LINES = 64,
    CT_MODEL_L1 = 0,
    CT_MODEL_L2,
    CT_MODEL_LLC,
    CT_MODEL_LEVELS,
};

enum {
    CT_ALLOCATOR_LIMIT = 63,
};

/* Arguments count from 1, up to 3, and 0 is none. */
typedef struct {
    char name[44];
    uint8_t size[2]; /* the arguments whose product it allocates */
    uint8_t result;  /* the one that points to where it leaves the address */
    bool is_wrapper : 1;
    bool maps : 1; /* and so gives way to other allocators, and to the claims of stacks and files */
} CtAllocator;

typedef struct {
    uint32_t is_on;
    uint32_t is_full;  /* every reference is traced by itself, and simulated at every level */
    uint32_t has_lost; /* some misses found no room in a log */
    struct {
        uint32_t sets; /* a power of two in L1, and otherwise a multiple of CT_PAGE_LINES */
        uint32_t ways;
    } levels[CT_MODEL_LEVELS];
    uint32_t allocator_count;
    CtAllocator allocators[CT_ALLOCATOR_LIMIT];
    CtFormTable forms;
} CtCacheModel;

typedef enum {
    CT_L1_MISSES,
    CT_L2_MISSES,
    CT_LLC_MISSES,
    CT_MEMORY_READ_BYTES,
    CT_MEMORY_WRITE_BYTES,
    CT_L1_CONFLICTS,
    CT_L2_CONFLICTS,
    CT_STRIDED_REFERENCES,
    CT_MISS_COLUMNS,
} CtMissColumn;

/* What is sampled is dealt to replicates 1 to this, whose spread shows the error. 0 holds the rest. */
enum {
    CT_MISS_REPLICATES = 8,
};

typedef enum {
    CT_DATA_UNKNOWN,
    CT_DATA_STACK,
    CT_DATA_STATIC,       /* the variable at `address` */
    CT_DATA_SMALL_STATIC, /* any other of the module's */
    CT_DATA_HEAP,         /* allocated by the call that returns to `address` */
    CT_DATA_STRIDE,       /* for CT_STRIDED_REFERENCES: `address` is the stride */
} CtDataKind;

typedef struct {
    uint32_t kind;
    uint32_t module;
    uint64_t address;
} CtDataOrigin;

typedef struct {
    uint32_t block;
    uint32_t offset;
    uint64_t replicate;
    CtDataOrigin data;
    int64_t amounts[CT_MISS_COLUMNS];
} CtMissEntry;

/* The program could have overwritten them, so they wrap. */
static inline void ct_misses_add_amounts(int64_t *sums, const int64_t *amounts)
{
    for (int column = 0; column < CT_MISS_COLUMNS; column++)
        sums[column] = (int64_t)((uint64_t)sums[column] + amounts[column]);
}

/* A thread's log (protocol.h) has a record of misses before that of the interval in which they fell. It
 * starts with this in the place of the time. Each entry is a set of CtMissColumns as bits, the members of a
 * CtMissEntry up to its amounts, and an amount for each column in the set. An empty set ends the record. */
#define CT_LOG_MISSES 0
