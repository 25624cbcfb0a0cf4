#include "ingest/frames.h"

typedef struct {
    CtFrame frame;
    CtId id;
} StoredFrame;

struct CtFrames {
    CtWriter *writer;
    GHashTable *stored; /* a set of StoredFrame */
};

static guint hash_frame(const void *key)
{
    const CtFrame *frame = key;
    return frame->parent * 2654435761U + frame->location;
}

static gboolean same_frame(const void *left, const void *right)
{
    const CtFrame *a = left;
    const CtFrame *b = right;
    return a->parent == b->parent && a->location == b->location;
}

CtFrames *ct_frames_new(CtWriter *writer)
{
    CtFrames *frames = g_new(CtFrames, 1);
    *frames = (CtFrames){writer, g_hash_table_new_full(hash_frame, same_frame, g_free, NULL)};
    return frames;
}

void ct_frames_free(CtFrames *frames)
{
    g_hash_table_unref(frames->stored);
    g_free(frames);
}

CtId ct_frames_store(CtFrames *frames, CtId parent, const CtId *locations, size_t count)
{
    while (count-- > 0) {
        CtFrame frame = {parent, locations[count]};
        StoredFrame *stored = g_hash_table_lookup(frames->stored, &frame);
        if (!stored) {
            stored = g_new(StoredFrame, 1);
            *stored = (StoredFrame){frame, ct_writer_add_frame(frames->writer, &frame)};
            g_hash_table_add(frames->stored, stored);
        }
        parent = stored->id;
    }
    return parent;
}
