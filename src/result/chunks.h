/* Stores a writer's measurements in chunks of one event each. To keep a long run small, it takes chunks back
 * out of the file every so often, and joins or sums them. Private to result/. */
#pragma once

#include "result/connection.h"

typedef struct CtChunks CtChunks;

/* Borrows `connection`, which keeps any failure. */
CtChunks *ct_chunks_new(CtConnection *connection);
void ct_chunks_free(CtChunks *chunks);

/* Makes room for the event with the next id. */
void ct_chunks_add_event(CtChunks *chunks);

/* As ct_writer_add_measurement, ct_writer_keep_summed and ct_writer_end_thread. */
void ct_chunks_add(CtChunks *chunks, const CtMeasurement *measurement);
void ct_chunks_keep_summed(CtChunks *chunks, CtId event);
void ct_chunks_end_thread(CtChunks *chunks, CtId thread);

/* As ct_writer_tidy. */
void ct_chunks_tidy(CtChunks *chunks);

/* Stores all that is waiting. Call it once before each commit. */
void ct_chunks_flush(CtChunks *chunks);
