/* Parses the records that the kernel writes to a perf ring, which are also the body of a perf.data file.
 * Stateless; any thread may call. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "ingest/ingest.h"

typedef enum {
    CT_RECORD_OTHER,
    CT_RECORD_SAMPLE,
    CT_RECORD_MAP,
    CT_RECORD_FORK,
    CT_RECORD_EXEC,
    CT_RECORD_RENAME,
    CT_RECORD_EXIT,
    CT_RECORD_LOST,    /* the ring was full. It names whichever event next wrote there */
    CT_RECORD_DROPPED, /* the hardware could not deliver samples of this event */
    CT_RECORD_THROTTLE,
    CT_RECORD_SWITCH,
    CT_RECORD_OBSERVATION, /* never from the kernel. Its `sample` says where the thread was, if that is known
                            */
} CtRecordKind;

/* What a look at a thread found, for the sake of wall-clock time. Times are in nanoseconds. */
typedef struct {
    CtState state; /* that of a wait, `ready` if it had been in line for a CPU here, or none */
    bool awaits_work;
    bool is_same_wait; /* as in the observation before */
    bool is_stop;      /* ptrace held it, so the totals are up to date, as they are in a wait */
    bool is_held;      /* with perf events: it is stopped at this very time, and nothing else is told */
    bool is_gone;
    uint64_t weight;       /* the time that this look stands for */
    uint64_t waited_until; /* when the wait of the observation before was last seen to go on */
    uint64_t held;         /* how long ptrace held it for, at least */
    uint64_t age;          /* in the first observation: how long it has lived, at least */
    /* Totals since the thread started. */
    uint64_t run_time;
    uint64_t ready_time;
    uint64_t waits;  /* with ptrace's stops; 0 if it is not known */
    uint64_t faults; /* with perf events' stops */
} CtThreadObservation;

/* Why a thread is to be held, where its samples do not say where it is. */
typedef enum {
    CT_HOLD_PREEMPTED,
    CT_HOLD_MAY_YIELD,
    CT_HOLD_IN_KERNEL,
} CtHoldReason;

typedef struct {
    uint64_t address;
    uint64_t period;
    bool in_kernel;
    bool in_guest; /* or in a hypervisor; `in_kernel` is set too */
    bool exact;
    const uint64_t *readings; /* of its group's counters, for ct_record_reading */
    size_t reading_count;
    size_t reading_words;
    uint64_t register_abi;  /* PERF_SAMPLE_REGS_ABI_ */
    uint64_t register_mask; /* `registers` has a value for each bit */
    const uint64_t *registers;
    const uint64_t *chain; /* with the kernel's context markers */
    size_t chain_length;
    const uint8_t *stack;
    size_t stack_size;
    CtRawWalk walk; /* never from the kernel: see stack_reader.h */
    CtThreadObservation observation;
} CtRecordSample;

/* Its pointers lead into the bytes that were parsed. */
typedef struct {
    CtRecordKind kind;
    uint64_t id; /* of the event that wrote it, or of the one that event was inherited from */
    uint64_t time;
    int32_t pid;
    int32_t tid;
    int32_t cpu; /* or -1 */
    union {
        CtRecordSample sample;
        CtRawMapping mapping;
        struct {
            int32_t pid;
            int32_t tid;
        } parent;         /* of a fork */
        const char *name; /* after an exec or a rename */
        uint64_t lost;    /* how many were lost or dropped */
        CtState state;    /* after a switch: running, ready if it was preempted, or other */
    };
} CtRecord;

/* The id in a whole record of an event with PERF_SAMPLE_IDENTIFIER, which says which attr to parse with. */
uint64_t ct_record_identifier(const struct perf_event_header *header);

/* `header` is aligned to 8 bytes and starts `header->size` readable ones. False if they are malformed. */
bool ct_record_parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                     CtRecord *record);

typedef struct {
    uint64_t id; /* 0 without PERF_FORMAT_ID */
    uint64_t value;
} CtReading;

CtReading ct_record_reading(const CtRecordSample *sample, uint64_t read_format, size_t index);

/* The part of the sample's chain that follows the marker `context`, or NULL. */
const uint64_t *ct_record_chain(const CtRecordSample *sample, uint64_t context, size_t *length);

/* Tells ingest of a mapping, fork, exec, rename or exit. Other records are ignored. */
void ct_record_follow_tasks(const CtRecord *record, CtIngest *ingest);

/* A copy that owns what it points to, in one block of `size` bytes for g_free. */
CtRecord *ct_record_copy(const CtRecord *record, size_t *size);
