#include "result/read_ahead.h"

#include "base/parallel.h"
#include "base/thread.h"

enum {
    SMALLEST_FRAME = 8 * 1024,
};

struct CtReadAhead {
    CtCodec *codec;
    bool has_sought_thread;
    GThread *thread; /* or NULL */
    GAsyncQueue
        *asked; /* the chunk that is pending, until the thread starts on it; this structure to stop it */
    GAsyncQueue *done;
    CtChunk *pending; /* or NULL */
};

static CtChunk *new_chunk(GBytes *frame)
{
    CtChunk *chunk = g_new0(CtChunk, 1);
    chunk->frame = g_bytes_ref(frame);
    return chunk;
}

void ct_chunk_free(CtChunk *chunk)
{
    g_bytes_unref(chunk->frame);
    g_bytes_unref(chunk->bytes);
    g_free(chunk->values);
    g_free(chunk);
}

static void expand(CtChunk *chunk, CtCodec *codec)
{
    size_t size;
    const void *frame = g_bytes_get_data(chunk->frame, &size);
    if (frame && ct_codec_stated_size(frame, size) <= CT_PACKED_ROWS_LIMIT)
        chunk->bytes = ct_codec_expand(codec, frame, size);
    if (!chunk->bytes || !ct_packed_columns_find(&ct_measurement_layout, chunk->bytes, &chunk->columns))
        chunk->columns.rows = chunk->columns.count = 0;
}

static void *unpack_asked(void *data)
{
    CtReadAhead *ahead = data;
    CtCodec *codec = ct_codec_new();
    for (void *asked; (asked = g_async_queue_pop(ahead->asked)) != ahead;) {
        CtChunk *chunk = asked;
        expand(chunk, codec);
        chunk->values = ct_packed_columns_decode(&chunk->columns);
        g_async_queue_push(ahead->done, chunk);
    }
    ct_codec_free(codec);
    return NULL;
}

CtReadAhead *ct_read_ahead_new(CtCodec *codec)
{
    return g_memdup2(&(CtReadAhead){codec}, sizeof(CtReadAhead));
}

/* NULL unless the thread has worked on it: on a busy machine it is not worth waiting for. */
static CtChunk *take_pending(CtReadAhead *ahead)
{
    g_autoptr(CtChunk) chunk = g_steal_pointer(&ahead->pending);
    if (!chunk || g_async_queue_try_pop(ahead->asked))
        return NULL;
    g_async_queue_pop(ahead->done);
    return g_steal_pointer(&chunk);
}

void ct_read_ahead_free(CtReadAhead *ahead)
{
    if (ahead->thread) {
        g_autoptr(CtChunk) unused = take_pending(ahead);
        g_async_queue_push(ahead->asked, ahead);
        g_thread_join(ahead->thread);
    }
    g_clear_pointer(&ahead->asked, g_async_queue_unref);
    g_clear_pointer(&ahead->done, g_async_queue_unref);
    g_free(ahead);
}

bool ct_read_ahead_pays(GBytes *frame)
{
    return g_bytes_get_size(frame) >= SMALLEST_FRAME;
}

static bool has_thread(CtReadAhead *ahead)
{
    if (!ahead->has_sought_thread && ct_parallel_cpus() > 1) {
        ahead->asked = g_async_queue_new();
        ahead->done = g_async_queue_new();
        ahead->thread = ct_thread_new("reader", unpack_asked, ahead, NULL);
    }
    ahead->has_sought_thread = true;
    return ahead->thread != NULL;
}

CtChunk *ct_read_ahead_unpack(CtReadAhead *ahead, GBytes *frame, GBytes *next)
{
    bool is_pending = ahead->pending && g_bytes_equal(ahead->pending->frame, frame);
    CtChunk *chunk = is_pending ? take_pending(ahead) : NULL;
    if (next && ct_read_ahead_pays(next) && has_thread(ahead)) {
        g_autoptr(CtChunk) unused = take_pending(ahead);
        g_async_queue_push(ahead->asked, ahead->pending = new_chunk(next));
    }
    if (!chunk)
        expand(chunk = new_chunk(frame), ahead->codec);
    return chunk;
}
