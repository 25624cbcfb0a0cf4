/* Unpacks chunks of measurements, and gets the next ready on another CPU while one is in use. Private to
 * result/. */
#pragma once

#include "result/columns.h"
#include "result/packing.h"

typedef struct {
    CtPackedColumns columns; /* of no rows if the chunk is damaged */
    GBytes *frame;
    GBytes *bytes;
    uint64_t *values;
} CtChunk;

void ct_chunk_free(CtChunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtChunk, ct_chunk_free)

typedef struct CtReadAhead CtReadAhead;

/* For one calling thread. Borrows its `codec`. */
CtReadAhead *ct_read_ahead_new(CtCodec *codec);
void ct_read_ahead_free(CtReadAhead *ahead);

/* Whether a frame is large enough to be handed to another thread. */
bool ct_read_ahead_pays(GBytes *frame);

/* `next` is the frame that will probably be asked for next, or NULL. */
CtChunk *ct_read_ahead_unpack(CtReadAhead *ahead, GBytes *frame, GBytes *next);
