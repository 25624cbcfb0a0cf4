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

/* Gives how many come before the first that is no plain entry, up to `most`, with a bit in `sampled` for each
 * that may reach a sampled line. It reads up to three entries too many. */
CT_USES_VECTORS static size_t pick_sampled(uint64_t mask, const CtTraceEntry *entries, size_t most,
                                           uint64_t *sampled)
{
    uint64_t bits = 0;
    size_t count = 0;
    for (const CtFloats *four = (const CtFloats *)entries; count < most; four += CT_VECTOR_WORDS) {
        CtFloats first = CT_SHUFFLE(four[0], four[1], 0, 2, 4, 6);
        CtFloats second = CT_SHUFFLE(four[2], four[3], 0, 2, 4, 6);
        CtWords addresses = (CtWords)CT_SHUFFLE(first, second, 0, 2, 4, 6);
        CtWords sizes = (CtWords)CT_SHUFFLE(first, second, 1, 3, 5, 7) & UINT8_MAX;
        bits |= (uint64_t)ct_lane_bits(ct_caches_may_sample_each(mask, addresses, sizes)) << count;
        unsigned records = ct_lane_bits(sizes == 0);
        if (records) {
            count += __builtin_ctz(records);
            break;
        }
        count += CT_VECTOR_WORDS;
    }
    count = CT_MIN(count, most);
    *sampled = bits & UINT64_MAX >> (MOST_AT_ONCE - count);
    return count;
}

/* Gives the first that it has not shown. Picking out the sampled ones first takes no branch that is hard to
 * predict. */
static const CtTraceEntry *show_outer(CtThreadCaches *caches, const CtTraceEntry *first, size_t most)
{
    uint64_t mask = caches->sample_mask, sampled;
    size_t count = pick_sampled(mask, first, most, &sampled);
    for (; sampled; sampled &= sampled - 1) {
        const CtTraceEntry *entry = first + __builtin_ctzll(sampled);
        bool is_in_one_line = entry->address % CT_LINE_SIZE + entry->tag.size <= CT_LINE_SIZE;
        if (!mask || !is_in_one_line ||
            !ct_caches_is_latest(caches, entry->address / CT_LINE_SIZE, entry->tag))
            show_sampled(caches, entry->address, entry->tag);
    }
    return first + count;
}

static void show_l1(Thread *thread, uint64_t address, CtReferenceTag tag)
{
    ct_caches_touch_l1(&thread->caches, address, tag);
    typeof(thread->latest[0]) *latest = &thread->latest[tag.number % STRIDE_SLOTS];
    int64_t stride = (int64_t)(address - latest->address);
    if (stride == latest->stride && thread->caches.burst.weight)
        ct_streams_note_stride(&thread->caches, tag, stride, thread->caches.burst.weight);
    latest->address = address;
    latest->stride = stride;
}

/* Gives the first that it has not shown. */
static const CtTraceEntry *show_entries(Thread *thread, const CtTraceEntry *first, const CtTraceEntry *end)
{
    bool shows_l1 = ct_bursts_show_next(&thread->bursts, &thread->caches, first->tag);
    const CtTraceEntry *at = show_outer(&thread->caches, first, CT_MIN(end - first, MOST_AT_ONCE));
    for (const CtTraceEntry *entry = first; shows_l1 && entry < at; entry++)
        show_l1(thread, entry->address, entry->tag);
    thread->bursts.references += at - first;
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
    CtTraceEntry entries[CT_VECTOR_WORDS];
    entries[0] =
        (CtTraceEntry){record->address + segment_base(thread, record->tag.number), {.bits = record->extra}};
    show_all(thread, entries, entries + 1);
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
    CtSavedVectors vectors;
    ct_vectors_save(&vectors);
    ct_trace_at(context, context->trace.loop)->address = context->trace.progress;
    const CtTraceEntry *end = ct_trace_at(context, context->trace.end);
    for (const CtTraceEntry *at = ct_recorder_is_alive() ? ct_trace_at(context, CT_TRACE_START) : end;
         at < end;)
        at = at->tag.size ? show_entries(thread, at, end) : show_record(thread, at);
    ct_vectors_restore(&vectors);
    keep_loop(thread);
}

void ct_simulation_publish(CtContext *context)
{
    if (!ct_control()->caches.is_on)
        return;
    ct_simulation_replay(context);
    ct_misses_write(&thread_of(context)->caches.misses);
}
