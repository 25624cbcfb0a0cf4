#include "exact/runtime/simulation/streams.h"

enum {
    /* The outer levels see one stream after another, but so little of each that no set can tell. */
    TURN_BYTES = 8192,
    SHORTEST_TURN = 8,  /* passes */
    LONG_REPEAT = 1024, /* bytes, from which `rep` writes lines without reading them */
};

typedef struct {
    uint64_t address;
    int64_t stride;
    CtReferenceTag tag;
} Stream;

typedef struct {
    uint64_t passes;
    size_t count;
    uint64_t moving;  /* streams, or 1 */
    uint64_t fastest; /* stride */
    Stream streams[CT_LOOP_STREAM_LIMIT];
} Run;

static inline uint64_t evaluate(const CtLinear *linear, const uint64_t *inputs)
{
    uint64_t value = linear->constant;
    if (!linear->factors[0])
        return value;
#pragma GCC unroll 3
    for (unsigned i = 0; i < CT_LINEAR_TERMS; i++)
        value += linear->factors[i] * inputs[linear->inputs[i]];
    return value;
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Division is slow, and most steps are powers of two. */
static inline uint64_t divide(uint64_t value, uint64_t by)
{
    return by & (by - 1) ? value / by : value >> __builtin_ctzll(by);
}

static void read_loop(const CtAffineLoop *loop, const uint64_t *inputs, int64_t progress, Run *run)
{
    int64_t step = (int64_t)evaluate(&loop->step, inputs);
    run->passes = step ? divide(magnitude(progress), magnitude(step)) : 1;
    run->moving = run->fastest = 0;
    for (size_t i = 0; i < run->count; i++) {
        const CtAffineReference *reference = &loop->references[i];
        int64_t stride = (int64_t)evaluate(&reference->stride, inputs);
        run->streams[i] = (Stream){evaluate(&reference->start, inputs), stride, reference->tag};
        run->moving += stride != 0;
        run->fastest = CT_MAX(run->fastest, magnitude(stride));
    }
    run->moving = CT_MAX(run->moving, 1);
}

/* A line's worth makes a pass. */
static void read_repeat(const CtAffineLoop *loop, const uint64_t *inputs, int64_t progress, Run *run)
{
    uint64_t bytes = magnitude(progress);
    run->passes = (bytes + CT_LINE_SIZE - 1) / CT_LINE_SIZE;
    run->moving = run->count;
    run->fastest = CT_LINE_SIZE;
    for (size_t i = 0; i < run->count; i++) {
        Stream *stream = &run->streams[i];
        *stream = (Stream){evaluate(&loop->references[i].start, inputs),
                           progress < 0 ? -CT_LINE_SIZE : CT_LINE_SIZE, loop->references[i].tag};
        if (bytes <= CT_LINE_SIZE && progress > 0)
            stream->tag.size = bytes;
        if (bytes >= LONG_REPEAT && progress > 0 && stream->tag.kind == CT_ACCESS_STORE)
            stream->tag.kind = CT_ACCESS_WHOLE_LINES;
    }
}

void ct_streams_note_stride(CtThreadCaches *caches, CtReferenceTag tag, int64_t stride, uint64_t times)
{
    if (stride != 0 && stride == (int32_t)stride)
        ct_misses_of(&caches->misses, tag.number, stride, CT_STRIDE_ROW)[CT_STRIDED_REFERENCES] += times;
}

static void show_l1(const Run *run, uint64_t first, uint64_t passes, CtThreadCaches *caches)
{
    for (uint64_t pass = first; pass < first + passes; pass++)
        for (const Stream *stream = run->streams; stream < run->streams + run->count; stream++)
            ct_caches_touch_l1(caches, stream->address + pass * stream->stride, stream->tag);
}

static inline void show_outer(const Stream *stream, uint64_t first, uint64_t passes, CtThreadCaches *caches)
{
    uint64_t address = stream->address + first * stream->stride;
    uint64_t distance = magnitude(stream->stride);
    unsigned size = stream->tag.size;
    if (stream->tag.kind == CT_ACCESS_NONTEMPORAL)
        ct_caches_write_through(caches, address, passes * size, 1, stream->tag);
    if (distance < size + CT_LINE_SIZE) { /* so it skips no line */
        uint64_t reach = (passes - 1) * distance;
        ct_caches_touch_outer(caches, stream->stride < 0 ? address - reach : address, reach + size,
                              stream->tag);
        return;
    }
    for (uint64_t mask = caches->sample_mask; passes--; address += stream->stride)
        if (ct_caches_may_sample(mask, address, size))
            ct_caches_touch_outer(caches, address, size, stream->tag);
}

uint64_t ct_streams_replay(const CtTraceEntry *record, const CtAffineLoop *loop, uint64_t done,
                           CtBursts *bursts, CtThreadCaches *caches)
{
    const uint64_t *inputs = (const uint64_t *)(record + 1);
    Run run;
    run.count = loop->reference_count;
    (loop->is_repeat ? read_repeat : read_loop)(loop, inputs, (int64_t)(record->address - inputs[0]), &run);
    uint64_t turn = CT_MAX(TURN_BYTES >> (63 - __builtin_clzll(run.fastest | 1)), SHORTEST_TURN);
    for (uint64_t passes; done < run.passes; done += passes) {
        passes = CT_MIN(run.passes - done, turn);
        if (ct_bursts_show_next(bursts, caches, run.streams[0].tag))
            show_l1(&run, done, passes, caches);
        bursts->references += passes * run.moving;
        /* Strides are sampled as thinly as sets. */
        uint32_t weight = caches->sample_mask + 1;
        bool notes_strides = !loop->is_repeat && ct_spread(bursts->turns++, weight) == 0;
        for (const Stream *stream = run.streams; stream < run.streams + run.count; stream++) {
            show_outer(stream, done, passes, caches);
            if (notes_strides)
                ct_streams_note_stride(caches, stream->tag, stream->stride, passes * weight);
        }
    }
    return done;
}
