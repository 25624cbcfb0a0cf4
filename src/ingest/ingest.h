/* Turns what a source saw (process ids and raw addresses) into what a result holds (threads, functions,
 * locations and stacks), and writes it. Every source feeds this.
 *
 * One thread at a time may call, with each process's records in time order. Nothing passed in is kept. */
#pragma once

#include "result/writer.h"
#include "symbols/images.h"
#include "symbols/unwind_frame.h"

typedef struct CtIngest CtIngest;
typedef struct CtExecuted CtExecuted;

typedef struct {
    CtId run;
    CtArch arch;
    /* NULL if the processes run on this machine now, so that /proc and the kernel's symbols are theirs. */
    const CtImageFinder *finder;
    bool stacks;              /* unwind each sample */
    bool sources;             /* store source text */
    char *const *source_path; /* more folders to look for it in, up to a NULL; or NULL */
} CtIngestOptions;

/* `writer` must outlive it. */
CtIngest *ct_ingest_new(CtWriter *writer, const CtIngestOptions *options);
void ct_ingest_free(CtIngest *ingest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtIngest, ct_ingest_free)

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

typedef struct {
    CtId event;
    uint64_t time;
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
} CtRawSample;

/* Says when the samples' clock read 0, in nanoseconds since 1970. A JIT's map is dated by that clock. */
void ct_ingest_start(CtIngest *ingest, int64_t started);

/* After the last flush of a run: forgets its processes, but keeps the code that has been stored. */
void ct_ingest_next_run(CtIngest *ingest, CtId run);

/* Takes the threads, names and mappings of a process that is already running from /proc. */
void ct_ingest_attach(CtIngest *ingest, int32_t pid);

/* A new process, or a new thread if `pid` is `parent_pid`. */
void ct_ingest_fork(CtIngest *ingest, int32_t parent_pid, int32_t parent_tid, int32_t pid, int32_t tid);
void ct_ingest_exec(CtIngest *ingest, int32_t pid, const char *name);
void ct_ingest_rename(CtIngest *ingest, int32_t pid, int32_t tid, const char *name);
void ct_ingest_exit(CtIngest *ingest, int32_t pid, int32_t tid);
void ct_ingest_map(CtIngest *ingest, const CtRawMapping *mapping);

/* True if the sample waits for a reading of its thread. */
bool ct_ingest_sample(CtIngest *ingest, const CtRawSample *sample);

/* Reads a line of /proc/PID/maps, to which the path then points. False unless it is executable. */
bool ct_ingest_parse_map(const char *line, CtRawMapping *mapping);

/* The thread of a measurement that a source writes by itself. */
CtId ct_ingest_thread(CtIngest *ingest, int32_t pid, int32_t tid);

/* Opens a mapping's file while it still exists, ahead of ct_ingest_map, which may come too late for a
 * binary that is deleted or a process that exits. Unlike the rest, any thread may call this at any time. */
void ct_ingest_pin(CtIngest *ingest, const CtRawMapping *mapping);

/* Lets a source that knows better set each sample's thread and location. What it leaves 0 is found as usual.
 * False drops the sample. Mappings of no file are then looked up only if a sample needs one. */
typedef bool CtSampleClaimer(const CtRawSample *sample, CtMeasurement *measurement, void *data);
void ct_ingest_divert(CtIngest *ingest, CtSampleClaimer *claim, void *data);

/* For exact counts: see executed.h. */
CtExecuted *ct_ingest_executed(CtIngest *ingest);

/* Writes what was held back. Call it before each commit, with `last` before the final one. */
void ct_ingest_flush(CtIngest *ingest, bool last);
