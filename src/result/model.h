/* What a result holds. The writer takes these structures and the reader gives them back.
 *
 * Things are numbered from 1 in the order they were added, and id 0 means "not known". Times are
 * nanoseconds from the start of the run. Every enum here is stored by value: append only. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "isa/instruction.h"

typedef uint32_t CtId;

typedef enum {
    CT_RUNS,
    CT_EVENTS,
    CT_THREADS,
    CT_MODULES,
    CT_FILES,
    CT_FUNCTIONS,
    CT_LOCATIONS,
    CT_FRAMES,
    CT_NAMES,
    CT_ENTITY_COUNT,
} CtEntity;

/* Why a run is partial if -d ended it. Its exit status is then no sign of failure. */
#define CT_PARTIAL_DURATION "-d ended the measuring"

/* One execution on one host. Ranks, repetitions and the passes of a multi-run are a run each. */
typedef struct {
    const char *command; /* what was profiled, as the user would say it */
    const char *host;
    const char *kernel;
    const char *cpu_name;
    const char *cpu_id;   /* as the kernel's event tables spell it: "GenuineIntel-6-3A-9" */
    const char *literals; /* the values of the formulas' #literals: "smt_on=1,num_packages=2" */
    const char *version;  /* of the clocktick that recorded it */
    int32_t rank;         /* -1 outside a parallel job */
    int64_t started;      /* nanoseconds since 1970 */
    uint64_t duration;
    int32_t exit_status;  /* as a shell gives it; -1 if there is none */
    uint32_t vector_bits; /* the CPU's widest floating-point vectors, or 0 */
    uint32_t repetition;  /* above 0, it measures again what the run that many ids earlier did */
    bool complete;        /* false until the recorder has finished */
    uint64_t delay;       /* the start that --delay left unmeasured */
    const char *job;      /* the launcher's name for the parallel job, or "" if it gave none */
    uint32_t rank_count;  /* of that job, or 0 if it is not known */
    const char *partial;  /* what of the program it does not cover, or "": see ct_writer_mark_partial */
    int64_t written;      /* when it was recorded, imported or merged, as `started`. The writer sets it */
    uint64_t paused; /* how much of the duration, after the delay, the program kept from being measured */
} CtRun;

typedef enum {
    CT_METHOD_EXACT,
    CT_METHOD_COUNTED,
    CT_METHOD_SCALED,
    CT_METHOD_SAMPLED,
    CT_METHOD_ESTIMATED,
    CT_METHOD_DERIVED,
    CT_METHOD_SIMULATED,
} CtMethod;

/* Such an event was read from a counter, and knows no code. */
static inline bool ct_method_is_count(CtMethod method)
{
    return method == CT_METHOD_COUNTED || method == CT_METHOD_SCALED;
}

/* Such an event's measurements are sums, by instruction, thread and cluster. */
static inline bool ct_method_is_of_translator(CtMethod method)
{
    return method == CT_METHOD_EXACT || method == CT_METHOD_SIMULATED;
}

/* How far past its cause a sample without CT_SAMPLE_PRECISE lands. */
typedef enum {
    CT_SKID_NONE,   /* on it: page faults, execute breakpoints, tracepoints, PEBS, IBS */
    CT_SKID_NEXT,   /* on the next instruction to run: timers, watchpoints */
    CT_SKID_WINDOW, /* some instructions later: ordinary counter overflow */
} CtSkid;

/* What an event's measurements say. */
typedef enum {
    /* `value` is an amount of the column that has the event's name. */
    CT_EVENT_AMOUNTS,
    /* The `extent` instructions from `location` on ran `value` times. The exact columns follow from their
     * code. */
    CT_EVENT_BLOCKS,
    /* `thread` executed `value` instructions of `cluster` over the span. The spans of one thread do not
     * overlap. The event's period is the length of an interval, in instructions. Only a thread's first few
     * regions are told apart, and the others are taken for none. */
    CT_EVENT_INTERVALS,
    /* `thread` went `value` times from `previous_cluster`, which is 0 at its start, to another `cluster`.
     * Intervals that were nearly all spin-waiting are passed over. */
    CT_EVENT_TRANSITIONS,
    /* The indirect call or jump at `origin` went `value` times to `location`. With the direct ones, which
     * follow from the blocks, these give the column of the event's name. Jumps within a function may be
     * missing. */
    CT_EVENT_EDGES,
    /* About `value` instructions ran near `location`, under the calls in `stack`. Functions that have made a
     * tail call are not among those, and a call that a longjmp has left may be. The frame of an
     * indirect call may be followed by one at its target. */
    CT_EVENT_PATHS,
    /* `thread` entered `region` `value` times. */
    CT_EVENT_REGION_ENTRIES,
    /* When the amounts of the event before this one fell, which are stored as sums: `value` of them in
     * `thread` and `cluster` over the span. */
    CT_EVENT_COURSE,
    /* The instruction at `location` made about `value` references at the stride, in bytes, that `data`
     * spells. */
    CT_EVENT_STRIDES,
    CT_EVENT_KIND_COUNT,
} CtEventKind;

/* Events of one name make one column, whichever run or core type they come from. */
typedef struct {
    CtId run;
    const char *name;     /* as the user typed it */
    const char *encoding; /* in perf's terms: "cpu/config=0x3c/u" */
    const char *unit;     /* of value x scale: "ns", "MiB", "events" */
    double scale;
    CtMethod method;
    CtSkid skid;
    bool is_level;      /* a reading, such as resident memory: averaged over time, not summed */
    bool is_background; /* recorded with every run, and shown only on a time axis or on request */
    uint64_t period;    /* the sample-after value, or 0 if it varied or nothing was sampled */
    uint64_t frequency; /* the samples a second asked for, or 0 */
    double coverage;    /* the share of the time that it was being measured; 0 means never */
    uint64_t lost;      /* samples that the kernel dropped */
    uint64_t throttled; /* times that the kernel paused it */
    CtEventKind kind;
} CtEvent;

typedef struct {
    CtId run;
    int32_t pid;
    int32_t tid;
    const char *process_name;
    const char *name;
    /* The kernel uses ids again. These count the run's earlier processes and threads with the same one. */
    uint32_t pid_generation;
    uint32_t tid_generation;
} CtThread;

typedef enum {
    CT_MODULE_FILE,
    CT_MODULE_VDSO,
    CT_MODULE_KERNEL,
    CT_MODULE_JIT, /* executable memory with no file behind it */
    CT_MODULE_UNKNOWN,
} CtModuleKind;

typedef struct {
    const char *path;     /* or a name in brackets: "[kernel]" */
    const char *build_id; /* hex, or "" */
    CtModuleKind kind;
    CtArch arch;
    /* What is missing from it and how to get that, or "". Views show it if the module matters. */
    const char *note;
} CtModule;

typedef struct {
    const char *path;
    const char *note; /* why there is no text, or a warning about it, or "" */
} CtFile;

typedef enum {
    CT_FUNCTION_SYMBOL,
    CT_FUNCTION_EXTENT,   /* nameless, bounded by the unwind tables */
    CT_FUNCTION_STUB,     /* a PLT entry */
    CT_FUNCTION_FRAGMENT, /* code that is jumped to and never called, such as a function's cold part */
    CT_FUNCTION_UNKNOWN,  /* stands for addresses that nothing describes */
} CtFunctionKind;

/* The function that stands for the translator itself. */
#define CT_TRANSLATING "[translating]"

/* Addresses are the module's own, as objdump shows them. Views group functions by name and module. */
typedef struct {
    CtId module;
    uint32_t generation; /* tells apart the code that a JIT put at one address at different times */
    const char *name;
    CtFunctionKind kind;
    uint64_t start;
    uint64_t size;
    bool is_brief; /* its body has only the code, since it is the system's and hardly ran */
} CtFunction;

/* The code from `offset` to the next span's offset came from this line. */
typedef struct {
    uint32_t offset;
    CtId file;
    uint32_t line;
    uint32_t inlined; /* the innermost inlined call, from 1; 0 for the function's own code */
} CtSpan;

typedef struct {
    const char *name;
    uint32_t parent; /* an earlier inlined call, from 1, or 0 */
    CtId call_file;
    uint32_t call_line;
} CtInline;

/* Names what the instruction at `offset` refers to outside its function: "exp@plt", "grid+0x40". */
typedef struct {
    uint32_t offset;
    const char *name;
} CtReference;

/* Everything that is needed to show a function without its binary. Any part may be empty. */
typedef struct {
    const uint8_t *code; /* from the function's start */
    size_t code_size;
    const CtSpan *spans; /* by offset */
    size_t span_count;
    const CtInline *inlines;
    size_t inline_count;
    const CtReference *references; /* by offset */
    size_t reference_count;
} CtBody;

typedef struct {
    CtId function;
    uint64_t address;
} CtLocation;

/* A stack is its innermost frame. The location lies inside the call instruction (the return address less
 * one) or, for code that a signal or the kernel interrupted, at the interrupted instruction. An inferred
 * frame whose function is certain, but not which of its calls it was, stands at the function's first byte. */
typedef struct {
    CtId parent; /* an earlier frame, or 0 at the outermost */
    CtId location;
    bool inferred; /* only in version 1: worked out from other samples and from the code */
} CtFrame;

/* Of a region or of data. */
typedef struct {
    const char *text;
} CtName;

/* The event whose measurements have a state, and add up to each thread's life. */
#define CT_WALL_CLOCK "wall-clock"

/* What a thread was doing. */
typedef enum {
    CT_STATE_NONE, /* it was not recorded */
    CT_STATE_RUNNING,
    CT_STATE_READY, /* waiting for a CPU */
    CT_STATE_SLEEP,
    CT_STATE_LOCK,
    CT_STATE_IO,
    CT_STATE_OTHER,
    CT_STATE_COUNT,
} CtState;

/* Why unwinding stopped. */
typedef enum {
    CT_STACK_NONE, /* no stack was asked for */
    CT_STACK_COMPLETE,
    CT_STACK_NO_UNWIND_INFO,
    CT_STACK_BEYOND_COPY, /* the rest lay past the copied bytes */
    CT_STACK_BAD_FRAME,   /* the unwind rules led outside the stack or the code */
    CT_STACK_TOO_DEEP,
    CT_STACK_NOT_CAPTURED, /* the kernel gave no user registers or stack */
    CT_STACK_32_BIT,
    CT_STACK_END_COUNT,
} CtStackEnd;

enum {
    CT_SAMPLE_PRECISE = 1 << 0,
    /* Under exact counting: the time went to code that the translator added at `location`, and the code was a
     * first translation, which is slower than the second. */
    CT_SAMPLE_ADDED_CODE = 1 << 1,
    CT_SAMPLE_FIRST_TIER = 1 << 2,
    CT_SAMPLE_REPLICATE = 1 << 3, /* four bits, of a simulated amount: see simulated.h */
    /* A wait of the kind in which an idle thread waits for work, such as on a condition variable. */
    CT_SAMPLE_AWAITS_WORK = 1 << 7,
    /* The flags hold, in this unit, how many earlier samples took their address and stack from the same
     * reading of a held thread. */
    CT_SAMPLE_REPEAT = 1 << 8,
};

/* `value` occurrences of an event: a sample and its period, or a count over a span of time. */
typedef struct {
    CtId event;
    uint64_t time;
    uint64_t span; /* the measurement covers time - span to time; 0 for a sample */
    int64_t value;
    CtId thread;
    uint32_t cpu;    /* the CPU's number plus one, or 0 */
    uint32_t socket; /* likewise */
    CtId location;   /* as the kernel reported it */
    /* For a sample at a function's first instruction: inside the call that its return address follows. */
    CtId origin;
    CtId stack; /* the callers of `location` */
    CtStackEnd stack_end;
    uint32_t flags;
    uint32_t extent; /* of a block */
    CtId cluster;    /* the run's group of similar intervals that it belongs to; phases are made of these */
    CtId previous_cluster;
    CtState state;
    CtId region; /* the name of the innermost marked region, such as "step/radiation" */
    CtId data;   /* the name of the variable or allocation site that was accessed */
} CtMeasurement;
