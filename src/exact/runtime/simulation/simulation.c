#include "exact/runtime/simulation/simulation.h"

#include <asm/prctl.h>
#include <sys/mman.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/simulation/allocations.h"
#include "exact/runtime/simulation/data_map.h"
#include "exact/runtime/simulation/streams.h"

enum {
    STRIDE_SLOTS = 256,
    MOST_AT_ONCE = 64, /* entries: the bits of a word */
};

typedef struct {
    CtContext *context;
    uint64_t passes_done; /* of the loop whose record starts the trace */
    uint64_t fs_base;     /* or 0 until this replay has needed it */
    CtBursts bursts;
    struct {
        uint64_t address;
        int64_t stride;
    } latest[STRIDE_SLOTS]; /* by instruction */
    CtAllocations allocations;
    CtThreadCaches caches;
} Thread;

_Static_assert(CT_TRACE_MEMORY + sizeof(Thread) <= CT_SIMULATION_SIZE, "a thread's share must hold it");
_Static_assert(sizeof(CtGatherRecord) % sizeof(CtTraceEntry) == 0, "records are whole entries");
_Static_assert(sizeof(CtAllocatorRecord) % sizeof(CtTraceEntry) == 0, "records are whole entries");

static Thread *thread_of(CtContext *context)
{
    return (Thread *)((char *)ct_context_simulation(context) + CT_TRACE_MEMORY);
}

bool ct_simulation_init(void)
{
    return !ct_control()->caches.is_on || (ct_caches_init() && ct_data_map_init());
}

void ct_simulation_start(CtContext *context)
{
    if (!ct_control()->caches.is_on)
        return;
    Thread *thread = thread_of(context);
    void *memory = ct_context_simulation(context);
    if (thread->context && CT_SYSCALL(SYS_madvise, memory, CT_SIMULATION_SIZE, MADV_DONTNEED) != 0)
        memset(thread, 0, sizeof *thread);
    thread->context = context;
    context->trace = (CtTraceState){CT_TRACE_START, CT_TRACE_NO_LOOP};
    ct_caches_start(&thread->caches, context);
}

static void show_sampled(CtThreadCaches *caches, uint64_t address, CtReferenceTag tag)
{
    ct_caches_touch_outer(caches, address, tag.size, tag);
    if (tag.kind == CT_ACCESS_NONTEMPORAL && !(ct_line_class(address / CT_LINE_SIZE) & caches->sample_mask))
        ct_caches_write_through(caches, address, tag.size, caches->sample_mask + 1, tag);
}

/* Gives the first that is no plain entry, or `end`. The sampled ones are picked out first, which takes no
 * branch that is hard to predict. */
static const CtTraceEntry *show_outer(CtThreadCaches *caches, const CtTraceEntry *at, const CtTraceEntry *end)
{
    uint64_t mask = caches->sample_mask, sampled = 0; /* a bit for each entry, with the last one's lowest */
    for (; at < end && at->tag.size; at++)
        sampled += sampled + ct_caches_may_sample(mask, at->address, at->tag.size);
    for (unsigned bit; sampled; sampled ^= 1ULL << bit) {
        bit = MOST_AT_ONCE - 1 - __builtin_clzll(sampled);
        const CtTraceEntry *entry = at - 1 - bit;
        bool is_in_one_line = entry->address % CT_LINE_SIZE + entry->tag.size <= CT_LINE_SIZE;
        if (!mask || !is_in_one_line ||
            !ct_caches_is_latest(caches, entry->address / CT_LINE_SIZE, entry->tag))
            show_sampled(caches, entry->address, entry->tag);
    }
    return at;
}

static void show_l1(Thread *thread, uint64_t address, CtReferenceTag tag)
{
    ct_caches_touch_l1(&thread->caches, address, tag);
    typeof(thread->latest[0]) *latest = &thread->latest[tag.number % STRIDE_SLOTS];
    int64_t stride = (int64_t)(address - latest->address);
    if (stride == latest->stride && thread->caches.burst.weight)
        ct_streams_note_stride(&thread->caches, tag, stride, 1);
    latest->address = address;
    latest->stride = stride;
}

/* Gives the first that it has not shown. */
static const CtTraceEntry *show_entries(Thread *thread, const CtTraceEntry *first, const CtTraceEntry *end)
{
    while (thread->bursts.left <= 0)
        ct_bursts_advance(&thread->bursts, &thread->caches);
    int64_t most = CT_MIN(thread->bursts.left, MOST_AT_ONCE);
    const CtTraceEntry *at = show_outer(&thread->caches, first, first + CT_MIN(end - first, most));
    for (const CtTraceEntry *entry = first; thread->bursts.stage != CT_BURST_WAITING && entry < at; entry++)
        show_l1(thread, entry->address, entry->tag);
    thread->bursts.left -= at - first;
    return at;
}

static void show_all(Thread *thread, const CtTraceEntry *at, const CtTraceEntry *end)
{
    while (at < end)
        at = show_entries(thread, at, end);
}

static uint64_t segment_base(Thread *thread, unsigned prefix)
{
    if (prefix == CT_PREFIX_FS && !thread->fs_base)
        CT_SYSCALL(SYS_arch_prctl, ARCH_GET_FS, &thread->fs_base);
    return prefix == CT_PREFIX_FS ? thread->fs_base : prefix == CT_PREFIX_GS ? thread->context->gs_base : 0;
}

static void show_gather(Thread *thread, const CtGatherRecord *record)
{
    CtTraceEntry lanes[sizeof record->indices / sizeof record->indices[0]], *end = lanes;
    uint64_t base = record->entry.address + segment_base(thread, record->entry.tag.number);
    for (unsigned lane = 0; lane < record->layout.lanes; lane++) {
        int64_t index = record->layout.index_size == sizeof(int64_t)
                            ? ((const int64_t *)record->indices)[lane]
                            : record->indices[lane];
        *end = (CtTraceEntry){base + (uint64_t)index * record->layout.scale, {.bits = record->entry.extra}};
        end += !(record->idle_lanes >> lane & 1);
    }
    show_all(thread, lanes, end);
}

/* Gives the entry after it. */
static const CtTraceEntry *show_record(Thread *thread, const CtTraceEntry *record)
{
    if (record->tag.kind == CT_TRACE_LOOP) {
        const CtAffineLoop *loop = ct_trace_loop(record->tag.number);
        uint64_t done = record == ct_trace_at(thread->context, CT_TRACE_START) ? thread->passes_done : 0;
        thread->passes_done = ct_streams_replay(record, loop, done, &thread->bursts, &thread->caches);
        return record + ct_loop_record_size(loop) / sizeof *record;
    }
    if (record->tag.kind == CT_TRACE_GATHER) {
        show_gather(thread, (const CtGatherRecord *)record);
        return record + sizeof(CtGatherRecord) / sizeof *record;
    }
    if (record->tag.kind == CT_TRACE_ALLOCATOR) {
        ct_allocations_follow(&thread->allocations, (const CtAllocatorRecord *)record);
        return record + sizeof(CtAllocatorRecord) / sizeof *record;
    }
    CtTraceEntry entry = {record->address + segment_base(thread, record->tag.number),
                          {.bits = record->extra}};
    show_all(thread, &entry, &entry + 1);
    return record + 1;
}

/* The thread may be in the middle of the last loop, so that one's record starts the next trace. */
static void keep_loop(Thread *thread)
{
    CtTraceState *trace = &thread->context->trace;
    trace->end = CT_TRACE_START;
    if (trace->loop == CT_TRACE_NO_LOOP) {
        thread->passes_done = 0;
        return;
    }
    const CtTraceEntry *record = ct_trace_at(thread->context, trace->loop);
    uint32_t size = ct_loop_record_size(ct_trace_loop(record->tag.number));
    memmove(ct_trace_at(thread->context, CT_TRACE_START), record, size);
    trace->loop = CT_TRACE_START;
    trace->end += size;
}

void ct_simulation_replay(CtContext *context)
{
    if (!ct_control()->caches.is_on)
        return;
    Thread *thread = thread_of(context);
    thread->fs_base = 0;
    ct_trace_at(context, context->trace.loop)->address = context->trace.progress;
    const CtTraceEntry *end = ct_trace_at(context, context->trace.end);
    for (const CtTraceEntry *at = ct_recorder_is_alive() ? ct_trace_at(context, CT_TRACE_START) : end;
         at < end;)
        at = at->tag.size ? show_entries(thread, at, end) : show_record(thread, at);
    keep_loop(thread);
}

void ct_simulation_publish(CtContext *context)
{
    if (!ct_control()->caches.is_on)
        return;
    ct_simulation_replay(context);
    ct_misses_write(&thread_of(context)->caches.misses);
}
