#include "ingest/frames.h"

#include "base/numbering.h"

typedef struct {
    CtId parent;
    CtId location;
    CtId id;
} StoredFrame;

struct CtFrames {
    CtWriter *writer;
    CtNumbering *stored;
};

CtFrames *ct_frames_new(CtWriter *writer)
{
    CtFrames *frames = g_new(CtFrames, 1);
    *frames = (CtFrames){writer, ct_numbering_new(sizeof(StoredFrame), offsetof(StoredFrame, id))};
    return frames;
}

void ct_frames_free(CtFrames *frames)
{
    ct_numbering_free(frames->stored);
    g_free(frames);
}

CtId ct_frames_store(CtFrames *frames, CtId parent, const CtId *locations, size_t count)
{
    while (count-- > 0) {
        StoredFrame *stored =
            ct_numbered(frames->stored, ct_number(frames->stored, &(StoredFrame){parent, locations[count]}));
        if (!stored->id)
            stored->id = ct_writer_add_frame(frames->writer, &(CtFrame){parent, locations[count]});
        parent = stored->id;
    }
    return parent;
}
