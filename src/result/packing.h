/* The encodings of the result's blobs. Private to result/. */
#pragma once

#include "result/schema.h"

enum {
    CT_BLOB_LIMIT = 256 << 20,      /* bytes in one blob, uncompressed */
    CT_PACKED_ROWS_LIMIT = 8 << 20, /* the same for packed rows; a number takes at most ten bytes */
};

typedef struct CtCodec CtCodec;

CtCodec *ct_codec_new(void);
void ct_codec_free(CtCodec *codec);

/* One zstd frame with a checksum. */
GBytes *ct_codec_compress(CtCodec *codec, const void *data, size_t size);

/* The size that a frame says it has when expanded. Past CT_BLOB_LIMIT if it is damaged. */
uint64_t ct_codec_stated_size(const void *data, size_t size);

/* NULL if the frame is damaged or past CT_BLOB_LIMIT. */
GBytes *ct_codec_expand(CtCodec *codec, const void *data, size_t size);

/* At most CT_CHUNK_ROWS rows, a column at a time. columns.h reads them. */
void ct_pack_rows(const CtLayout *layout, const GArray *rows, GString *out);

void ct_pack_body(const CtBody *body, GString *out);

/* NULL if the bytes are damaged or name a file above `file_count`. */
CtBody *ct_unpack_body(GBytes *bytes, CtId file_count);

/* Only for what ct_unpack_body gave. */
void ct_body_free(CtBody *body);
