/* What the runtime in the target and the recorder share: a control block, and a pool of memory.
 *
 * Both are System V segments, because those are reached by number: the program holds no descriptor, and no
 * limit on file size applies. The recorder adds segments to the pool ahead of need. The runtime takes extents
 * from them, and the recorder gives those back once it has read them.
 *
 * A number means nothing in another IPC namespace. So there is a second control block and pool, in a file in
 * memory, which pool_socket.h hands out. An address space moves to it for good when it first fails to reach
 * the segments, and keeps the extents that it has. Its units and slots are numbered above the first pool's.
 *
 * Every address space announces a slot for its journal, and every thread one for its counters. The counts
 * outlive the target. The length of a journal, a log or a list is stored last, so whatever it announces is
 * whole. */
#pragma once

#include <stdint.h>

#include "exact/cache_protocol.h"
#include "markers/marker.h"
#include "markers/pauses.h"

enum {
    CT_PAGE_SIZE = 4096,
    CT_UNIT_SIZE = 32 << 10,
    CT_SEGMENT_UNITS = 1024,
    CT_POOL_SEGMENT_SIZE = CT_SEGMENT_UNITS * CT_UNIT_SIZE,
    CT_POOL_SEGMENT_LIMIT = 2048,
    CT_POOL_UNITS = CT_POOL_SEGMENT_LIMIT * CT_SEGMENT_UNITS,
    CT_FILE_POOL_SLOTS = 1 << 30,
    CT_WORD_UNITS = 64, /* in a word of the bitmap, and so in the largest extent */
    CT_SEGMENT_WORDS = CT_SEGMENT_UNITS / CT_WORD_UNITS,
    CT_LARGEST_EXTENT = CT_WORD_UNITS * CT_UNIT_SIZE,
    CT_EXTENT_LIMIT = 80,
    CT_SLOT_HEADER_SIZE = 4096, /* a thread's counters follow */
    CT_COUNTER_LIMIT = 1 << 22,
    /* Programs can start faster than the recorder takes in their code, and the backlog would fill memory. So
     * a new program pauses, for a second at most, while more slots than this are unread. */
    CT_UNREAD_SLOT_LIMIT = 256,
};

/* A power of two of units, aligned to its size. Unit 0 is never taken: an extent that starts there stands for
 * memory that is not shared. */
typedef struct {
    uint32_t unit : 24;
    uint32_t count : 8;
} CtExtent;

/* The extents that make up a range of memory, in order. */
typedef struct {
    uint32_t count;
    CtExtent extents[CT_EXTENT_LIMIT];
} CtExtents;

static inline uint64_t ct_extent_size(CtExtent extent)
{
    return (uint64_t)extent.count * CT_UNIT_SIZE;
}

static inline uint32_t ct_extent_word(CtExtent extent)
{
    return extent.unit % CT_POOL_UNITS / CT_WORD_UNITS;
}

/* Where a segment lies in the second pool's file, which starts with its control block. */
static inline uint64_t ct_file_pool_offset(uint32_t segment)
{
    return (segment + 1ULL) * CT_POOL_SEGMENT_SIZE;
}

/* Its bits, in its word of the bitmap. */
static inline uint64_t ct_extent_bits(CtExtent extent)
{
    return UINT64_MAX >> (CT_WORD_UNITS - extent.count) << extent.unit % CT_WORD_UNITS;
}

/* data/markers.ini says what the arguments of these are. */
typedef enum {
    CT_WATCH_BEGIN,
    CT_WATCH_END,
    CT_WATCH_LEVEL,
    CT_WATCH_ANY_MARKER,
} CtWatchKind;

enum {
    CT_WATCHED_LIMIT = 127,
};

/* A function whose calls the runtime sees, in every file that has a symbol of that name. */
typedef struct {
    char name[60];
    uint8_t kind;
    uint8_t arguments[3]; /* those that matter, counting from 1 */
} CtWatchedFunction;

typedef struct {
    uint32_t recorder[16];  /* a robust mutex, whose first word the kernel marks when it stops reading */
    uint64_t token;         /* a segment's number means another segment in another IPC namespace */
    uint64_t resolution;    /* instructions in an interval */
    uint64_t hot_threshold; /* executions after which a block is hot; with 0, before it has run */
    uint32_t samples_paths; /* whether call paths are wanted */
    uint32_t slot_count;
    uint32_t slots_read;
    CtExtent newest_slot; /* the head of the list of those that are unread */
    uint32_t has_paused;
    uint32_t has_lost;      /* something was counted in memory that is not shared, or not at all */
    uint32_t refusal;       /* the CtObstacle for which the command was not started */
    uint32_t demand;        /* a futex, raised to ask for more segments */
    uint32_t is_exhausted;  /* the last attempt to add one failed */
    uint32_t segment_count; /* a futex */
    CtPauses pauses;
    uint32_t marker_kinds; /* a bit for each CtWatchKind that has been called */
    uint32_t watched_count;
    CtWatchedFunction watched[CT_WATCHED_LIMIT];
    int32_t segments[CT_POOL_SEGMENT_LIMIT];
    uint64_t taken[CT_POOL_SEGMENT_LIMIT * CT_SEGMENT_WORDS]; /* a bit for each unit */
    CtCacheModel caches;
} CtControl;

/* A thread's counters hold only its open interval. Closing that moves them to a record in its log: the time,
 * then for each that is not 0 its distance from the one before (at first from -1) and its value, and a 0.
 * All are LEB128 numbers. A value may be negative, and is stored doubled with its sign in the lowest bit.
 *
 * Then comes a CtMarkerAction, which is none if the interval closed. Otherwise the length and the bytes of a
 * name follow. The record is then a cut: its values are what the open interval has gained since the last cut,
 * and the record that closes the interval has them again. */
#define CT_LOG_SIZE (128ULL << 20)
#define CT_LOG_ENTRY_LIMIT 14 /* bytes for one counter */
#define CT_LOG_CLEARING (1ULL << 63)

static inline uint64_t ct_log_encode(int64_t value)
{
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t ct_log_decode(uint64_t number)
{
    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

/* Positions count the bytes ever logged. When all has been read, the log starts again at its first byte. */
typedef struct {
    uint64_t written; /* with CT_LOG_CLEARING while the counters may still hold the last record's counts */
    uint64_t base;    /* the position of the first byte */
    uint64_t read;    /* the one thing that the recorder writes */
    uint32_t was_full;
    CtExtents memory;
} CtLogHeader;

/* The last environment string of the runtime's executable, which the program never sees. It goes on with the
 * words of a CtHandover, each in hex and followed by a comma, and ends with the program's path. */
#define CT_HANDOVER_PREFIX "CLOCKTICK_EXACT="
#define CT_RUNTIME_NAME "clocktick" /* of the file in memory that the runtime is executed from */

typedef struct {
    uint64_t control; /* its segment */
    uint64_t token;
    uint64_t socket; /* these two ask for the second pool */
    uint64_t socket_key;
    uint64_t pool_file; /* 0, or 1 more than a descriptor of it, which is then the pool to use */
    uint64_t recorder;  /* a process, its descriptor of the runtime's executable, and which file that is */
    uint64_t runtime;
    uint64_t runtime_device;
    uint64_t runtime_inode;
    uint64_t program; /* a descriptor, or 0 to have the path executed */
    uint64_t mask;    /* of signals, if there is a program */
    uint64_t report;  /* for the command itself, a descriptor that takes the errno if it cannot start; or 0 */
} CtHandover;

typedef enum {
    CT_SLOT_SPACE = 1,
    CT_SLOT_THREAD,
} CtSlotKind;

/* How a slot's first extent starts. */
typedef struct {
    uint32_t kind;
    uint32_t number; /* from 1 */
    CtExtent previous;
} CtSlotHeader;

/* After a fork, the modules, counters and translated code that existed are still the parent's. */
typedef struct {
    CtSlotHeader slot;
    uint32_t parent; /* a slot's number, or 0 after exec */
    uint32_t first_module;
    uint32_t first_counter;
    uint32_t first_host;
    uint64_t cache_start; /* translated code, then from `cache_code_end` the stubs that leave it */
    uint64_t cache_code_end;
    uint64_t cache_end;
    uint64_t runtime_start;
    uint64_t runtime_end;
    uint64_t program_calls; /* from here to its end, the runtime makes system calls for the program */
} CtSpaceHeader;

/* A journal is a chain of extents, each with whole records after this header. */
typedef struct {
    CtSpaceHeader space; /* in the first */
    uint32_t length;     /* of its records */
    CtExtent next;       /* once it is full */
} CtJournalHeader;

typedef enum {
    CT_THREAD_RUNNING,
    CT_THREAD_ENDING,  /* its process is exiting or executing another program */
    CT_THREAD_LEAVING, /* it is executing `path`, which cannot be followed */
    CT_THREAD_ENDED,   /* its counters are final */
} CtThreadState;

typedef enum {
    CT_OBSTACLE_NONE,
    /* A thread goes on natively. */
    CT_OBSTACLE_INSTRUCTION,
    CT_OBSTACLE_32_BIT_CODE,
    CT_OBSTACLE_TRAP_FLAG,
    CT_OBSTACLE_VSYSCALL,
    CT_OBSTACLE_STRICT_SECCOMP,
    CT_OBSTACLE_FULL,
    /* Only the recorder finds this one, and the instruction is still counted. */
    CT_OBSTACLE_UNCLASSIFIED,
    /* A program is executed natively. */
    CT_OBSTACLE_32_BIT_PROGRAM,
    CT_OBSTACLE_ARCHITECTURE,
    CT_OBSTACLE_PRIVILEGED,
    CT_OBSTACLE_UNREADABLE,
    CT_OBSTACLE_FORMAT,
    CT_OBSTACLE_LOADING,
    CT_OBSTACLE_DESCRIPTORS,
    CT_OBSTACLE_ISOLATED,
    CT_OBSTACLE_FILTERED,
    CT_OBSTACLE_TRACED,
    CT_OBSTACLE_COUNT,
} CtObstacle;

enum {
    CT_NAME_SIZE = 16,
    CT_LEAVING_PATH_SIZE = 1024,
};

/* Its creator announces a thread, which fills in its own ids: until then `tid` is 0. */
typedef struct {
    CtSlotHeader slot;
    uint32_t space;
    uint32_t state;
    uint32_t obstacle;
    int32_t pid;
    int32_t tid;
    int32_t helper;       /* a process that worked for the runtime while it loaded the program, or 0 */
    uint32_t is_released; /* the runtime will not touch the slot again */
    uint16_t starts_paused;
    uint16_t was_forked;
    uint64_t pid_namespace; /* its inode, or 0 if that is not known */
    uint64_t started;       /* CLOCK_MONOTONIC */
    uint64_t ended;
    CtExtents memory; /* this header, then the counters */
    CtLogHeader log;
    char name[CT_NAME_SIZE];
    char path[CT_LEAVING_PATH_SIZE];
} CtThreadHeader;

typedef enum {
    CT_JOURNAL_MODULE,
    CT_JOURNAL_FRAGMENT, /* these three are in translation.h */
    CT_JOURNAL_REGION,
    CT_JOURNAL_EDGE,
    CT_JOURNAL_PATH,
    CT_JOURNAL_CORRECTION,
    CT_JOURNAL_OBSTACLE,
} CtJournalKind;

typedef struct {
    uint32_t kind;
    uint32_t size; /* of the whole record, a multiple of 8 */
} CtJournalRecord;

/* A file, or the vdso, was mapped to be executed. Modules are numbered from 1 as they appear. */
typedef struct {
    CtJournalRecord record;
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint64_t device;
    uint64_t inode;
    uint64_t user; /* the effective one, or the real one if that is root */
    char path[];
} CtModuleRecord;

/* A signal stopped a block at `offset`. If it was counted the rest did not run; if not, the start did. With
 * `idle_lanes` it is about those alone: they were counted for the group of masked instructions there. */
typedef struct {
    CtJournalRecord record;
    uint64_t time;
    uint32_t thread;
    uint32_t block;
    uint32_t offset;
    uint16_t counted;
    uint16_t idle_lanes;
} CtCorrectionRecord;

enum {
    CT_PATH_LIMIT = 512, /* calls. A deeper path loses its middle */
};

/* A sample of a thread's call path, which stands for the instructions since the one before. */
typedef struct {
    CtJournalRecord record;
    uint64_t time;
    int64_t instructions; /* negative if it takes back what others gave to its block */
    uint32_t thread;
    uint32_t block; /* that was running */
    uint32_t depth;
    uint32_t calls[]; /* outermost first: the blocks that end with them, or the counters of their edges */
} CtPathRecord;

/* A thread went on natively from `address`. */
typedef struct {
    CtJournalRecord record;
    uint64_t address;
    uint32_t module;
    uint32_t thread;
    uint32_t obstacle;
} CtObstacleRecord;
