/* What a source gives to ingest: its options, and samples as they were taken. */
#pragma once

#include "symbols/images.h"
#include "symbols/unwind_frame.h"

typedef struct {
    CtId run;
    CtArch arch;
    /* NULL if the processes run on this machine now, so that /proc and the kernel's symbols are theirs. */
    const CtImageFinder *finder;
    bool stacks;              /* unwind each sample */
    bool sources;             /* store source text */
    char *const *source_path; /* more folders to look for it in, up to a NULL; or NULL */
} CtIngestOptions;

enum {
    CT_RAW_REGISTER_COUNT = 33,
};

/* The user-mode state of a thread. */
typedef struct {
    uint64_t values[CT_RAW_REGISTER_COUNT]; /* by DWARF number */
    uint64_t known;                         /* a bit for each of `values` */
    uint64_t pc;
    bool is_32_bit; /* and so only `pc` is given */
} CtRawRegisters;

/* The innermost frame of a thread in that state. */
CtUnwindFrame ct_raw_registers_frame(const CtRawRegisters *registers);

/* A stack that was unwound while its thread was held. */
typedef struct {
    const uint64_t *callers; /* innermost first: an address inside each one's current instruction */
    size_t length;
    CtStackEnd end; /* CT_STACK_NONE if there is no walk */
    uint64_t reach; /* the bytes that a copy would have needed */
} CtRawWalk;

/* Is shown a sample's finished measurement. */
typedef struct {
    void (*see)(const CtMeasurement *measurement, void *data); /* or NULL */
    void *data;
} CtSampleObserver;

typedef struct {
    CtId event; /* 0 if it is not to be written, and is only there for its observer */
    uint64_t time;
    uint64_t postponed; /* how much later that is than when it was taken, to keep samples in order */
    uint64_t period;
    int32_t pid;
    int32_t tid;
    int32_t cpu;    /* or -1 */
    int32_t socket; /* or -1 */
    uint64_t address;
    bool in_kernel;
    bool precise;
    const CtRawRegisters *registers; /* NULL for a kernel thread. Without stacks, the stack pointer or less */
    const uint8_t *stack;            /* copied from the stack pointer up: without stacks, the top word */
    size_t stack_size;
    const uint64_t *kernel_chain; /* innermost first, from `address` itself, without context markers */
    size_t kernel_chain_length;
    const uint64_t
        *user_chain; /* likewise, what the kernel found by following user frame pointers; or NULL */
    size_t user_chain_length;
    CtRawWalk walk;  /* if there is one, it is used instead of the copy */
    bool may_wait;   /* if its stack outgrows the copy, a later walk may stand in for it */
    bool is_reading; /* it is no sample, and is only there for its walk to stand in */
    CtState state;
    CtSampleObserver observer;
} CtRawSample;

/* Names code alike in every run of a program, which ids do not. */
typedef struct {
    uint32_t function; /* a hash of its file's path and its start */
    uint64_t address;
} CtCodeKey;
