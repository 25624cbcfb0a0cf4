/* What the recorder shares with a program's markers: one file in memory.
 *
 * The recorder holds it as one of a few fixed descriptors, where a descendant finds it through /proc. So a
 * program without markers is given nothing. The file starts with the agent (agent/), which the markers map
 * and call, and goes on with a CtMarkerMemory. Its pages take memory only once they are used.
 *
 * For samples, each thread logs when it changed its region, and the recorder looks each sample's time up. For
 * counters, the thread waits until the recorder has read them. */
#pragma once

#include "markers/pauses.h"
#include "markers/tree.h"

/* The files in include/ know the name, the descriptors and the size of the code. */
#define CT_MARKER_FILE_NAME "clocktick-markers"
#define CT_MARKER_FILE_PATH "/memfd:" CT_MARKER_FILE_NAME /* as a mapping shows it */

enum {
    CT_FIRST_MARKER_DESCRIPTOR = 50,
    CT_LAST_MARKER_DESCRIPTOR = 53,
    CT_AGENT_CODE_SIZE = 64 << 10,
    CT_MARKER_MEMORY_OFFSET = 4 * CT_AGENT_CODE_SIZE, /* the agent's symbols lie between */

    CT_MARKER_THREAD_LIMIT = 1 << 14,
    CT_CHUNK_LIMIT = 1 << 15,
    CT_CHUNK_ENTRIES = 126,
    CT_ENTRY_VALUE_BITS = 24,
};

/* What the recorder asks of the markers. */
enum {
    CT_MARKERS_LOG = 1 << 0,
    CT_MARKERS_WAIT_AT_PAUSES = 1 << 1,
    CT_MARKERS_WAIT_AT_REGIONS = 1 << 2,
    CT_MARKERS_WATCHED = 1 << 3, /* nothing else: the translator sees the calls */
};

/* An entry is the time since `base`, above a value that holds from then on: a region, or whether collection
 * is paused. Only the last entry of a log may still change. Chunk 0 is not used. */
typedef struct {
    uint64_t base; /* on the monotonic clock */
    uint32_t next; /* once it takes no more */
    uint32_t count;
    uint64_t entries[CT_CHUNK_ENTRIES];
} CtLogChunk;

typedef struct {
    uint32_t first; /* chunks */
    uint32_t last;
} CtChunkList;

typedef enum {
    CT_MARKER_THREAD_FREE,
    CT_MARKER_THREAD_TAKEN,
    CT_MARKER_THREAD_READY,
} CtMarkerThreadState;

/* A thread that has met a marker. The recorder frees it after the thread has ended. */
typedef struct __attribute__((aligned(64))) {
    uint32_t state;
    int32_t pid;
    int32_t tid;
    uint32_t is_waiting; /* a futex */
    uint64_t program;    /* differs after an exec */
    uint64_t started;
    CtChunkList log;
    CtNesting nesting;
    bool is_busy; /* in a marker, which a signal's handler must not disturb */
} CtMarkerThread;

typedef struct {
    uint32_t wishes;
    int32_t recorder;
    char pid_namespace[32]; /* the recorder's, as its link in /proc reads */
    uint32_t is_closed;     /* nobody reads any more */
    uint32_t is_used;       /* by any marker */
    uint32_t has_regions;
    uint32_t has_lost;      /* some thread's markers are ignored */
    uint32_t has_given_up;  /* waiting for the recorder */
    uint32_t thread_count;  /* that have ever been taken */
    uint32_t announcements; /* raised when one becomes ready */
    uint32_t chunk_count;   /* in use */

    _Alignas(64) uint32_t requests; /* a futex, raised when a thread starts to wait */
    uint32_t pause_lock;
    CtPauses pauses;
    CtChunkList pause_log;
} CtMarkerHeader;

typedef struct {
    CtMarkerHeader header;
    uint64_t taken_chunks[CT_CHUNK_LIMIT / 64]; /* a bit for each */
    CtMarkerThread threads[CT_MARKER_THREAD_LIMIT];
    CtRegionTree tree;
    CtLogChunk chunks[CT_CHUNK_LIMIT];
} CtMarkerMemory;

static inline uint64_t ct_chunk_time(const CtLogChunk *chunk, uint32_t index)
{
    return chunk->base + (chunk->entries[index] >> CT_ENTRY_VALUE_BITS);
}

static inline uint32_t ct_chunk_value(const CtLogChunk *chunk, uint32_t index)
{
    return __atomic_load_n(&chunk->entries[index], __ATOMIC_RELAXED) % (1 << CT_ENTRY_VALUE_BITS);
}
