#include "result/packing.h"

#include <string.h>
#include <zstd.h>

#include "base/cursor.h"

enum {
    /* Compressing happens while the program runs, so speed matters more than the last few percent. */
    COMPRESSION_LEVEL = 2,
    VARINT_SIZE = 10,
};

struct CtCodec {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *expander;
};

typedef struct {
    CtBody body;
    GBytes *bytes; /* the code and the names point into these */
} UnpackedBody;

CtCodec *ct_codec_new(void)
{
    CtCodec *codec = g_new(CtCodec, 1);
    *codec = (CtCodec){ZSTD_createCCtx(), ZSTD_createDCtx()};
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    return codec;
}

void ct_codec_free(CtCodec *codec)
{
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->expander);
    g_free(codec);
}

GBytes *ct_codec_compress(CtCodec *codec, const void *data, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    void *frame = g_malloc(room);
    size_t used = ZSTD_compress2(codec->compressor, frame, room, data, size);
    if (ZSTD_isError(used)) /* with this much room, only memory can run out */
        g_error("failed to allocate memory for compression");
    return g_bytes_new_take(frame, used);
}

uint64_t ct_codec_stated_size(const void *data, size_t size)
{
    return ZSTD_getFrameContentSize(data, size);
}

GBytes *ct_codec_expand(CtCodec *codec, const void *data, size_t size)
{
    uint64_t expanded_size = ct_codec_stated_size(data, size);
    if (expanded_size > CT_BLOB_LIMIT)
        return NULL;
    g_autofree void *expanded = g_malloc(expanded_size);
    if (ZSTD_decompressDCtx(codec->expander, expanded, expanded_size, data, size) != expanded_size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&expanded), expanded_size);
}

/* Gives the end of what it wrote, which is at most VARINT_SIZE bytes. */
static inline char *write_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static void put_varint(GString *out, uint64_t value)
{
    char bytes[VARINT_SIZE];
    g_string_append_len(out, bytes, write_varint(bytes, value) - bytes);
}

/* The change from the value before, with the sign in the lowest bit so that small changes stay short. */
static inline uint64_t change_to(uint64_t value, uint64_t *previous)
{
    uint64_t change = value - *previous;
    *previous = value;
    return (change << 1) ^ -(change >> 63);
}

static inline uint64_t take_change(CtCursor *cursor, uint64_t *previous)
{
    uint64_t change = ct_cursor_varint(cursor);
    return *previous += (change >> 1) ^ -(change & 1);
}

static void put_string(GString *out, const char *string)
{
    g_string_append_len(out, string, strlen(string) + 1);
}

static CtCursor open_bytes(GBytes *bytes)
{
    return ct_cursor(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* A row that has the bits in which any differs from the first. The caller frees it. */
static void *find_differences(const GArray *rows, size_t row_size)
{
    size_t length = row_size / sizeof(uint32_t);
    uint32_t *differences = g_new0(uint32_t, length);
    for (size_t row = 1; row < rows->len; row++) {
        for (size_t i = 0; i < length; i++) {
            uint32_t first, word;
            memcpy(&first, rows->data + i * sizeof word, sizeof word);
            memcpy(&word, rows->data + row * row_size + i * sizeof word, sizeof word);
            differences[i] |= first ^ word;
        }
    }
    return differences;
}

void ct_pack_rows(const CtLayout *layout, const GArray *rows, GString *out)
{
    put_varint(out, rows->len);
    size_t row_size = layout->row_size;
    const char *end = rows->data + rows->len * row_size;
    g_autofree void *differences = find_differences(rows, row_size);
    for (const CtField *next = layout->fields; next->name && rows->len > 0; next++) {
        const CtField field = *next;
        int64_t first = ct_field_get(&field, rows->data);
        const char *row = ct_field_get(&field, differences) ? rows->data + row_size : end;
        if (row == end && first == 0)
            continue;
        size_t start = out->len;
        g_string_set_size(out, start + (rows->len + 1) * VARINT_SIZE);
        char *at = write_varint(out->str + start, next - layout->fields);
        uint64_t previous = 0;
        at = write_varint(at, change_to(first, &previous));
        size_t repeats = (row - rows->data) / row_size - 1; /* most columns are the same throughout */
        at = (char *)memset(at, 0, repeats) + repeats;
        for (; row < end; row += row_size)
            at = write_varint(at, change_to(ct_field_get(&field, row), &previous));
        g_string_truncate(out, at - out->str);
    }
}

void ct_pack_body(const CtBody *body, GString *out)
{
    put_varint(out, body->code_size);
    g_string_append_len(out, (const char *)body->code, body->code_size);

    put_varint(out, body->inline_count);
    for (size_t i = 0; i < body->inline_count; i++) {
        put_string(out, body->inlines[i].name);
        put_varint(out, body->inlines[i].parent);
        put_varint(out, body->inlines[i].call_file);
        put_varint(out, body->inlines[i].call_line);
    }

    put_varint(out, body->span_count);
    uint64_t offset = 0;
    uint64_t line = 0;
    for (size_t i = 0; i < body->span_count; i++) {
        put_varint(out, change_to(body->spans[i].offset, &offset));
        put_varint(out, body->spans[i].file);
        put_varint(out, change_to(body->spans[i].line, &line));
        put_varint(out, body->spans[i].inlined);
    }

    put_varint(out, body->reference_count);
    offset = 0;
    for (size_t i = 0; i < body->reference_count; i++) {
        put_varint(out, change_to(body->references[i].offset, &offset));
        put_string(out, body->references[i].name);
    }
}

/* A number that must not pass `most`. */
static uint32_t take_bounded(CtCursor *cursor, uint64_t most)
{
    uint64_t value = ct_cursor_varint(cursor);
    cursor->failed |= value > most;
    return cursor->failed ? 0 : value;
}

/* Every item takes some bytes, which bounds what a damaged count can allocate. */
static size_t take_count(CtCursor *cursor)
{
    return take_bounded(cursor, ct_cursor_left(cursor) / 2);
}

CtBody *ct_unpack_body(GBytes *bytes, CtId file_count)
{
    UnpackedBody *unpacked = g_new0(UnpackedBody, 1);
    unpacked->bytes = g_bytes_ref(bytes);
    CtBody *body = &unpacked->body;
    CtCursor cursor = open_bytes(bytes);
    body->code_size = ct_cursor_varint(&cursor);
    body->code = ct_cursor_bytes(&cursor, body->code_size);

    body->inline_count = take_count(&cursor);
    CtInline *inlines = g_new(CtInline, body->inline_count);
    body->inlines = inlines;
    for (size_t i = 0; i < body->inline_count; i++) {
        inlines[i].name = ct_cursor_string(&cursor);
        inlines[i].parent = take_bounded(&cursor, i);
        inlines[i].call_file = take_bounded(&cursor, file_count);
        inlines[i].call_line = ct_cursor_varint(&cursor);
    }

    body->span_count = take_count(&cursor);
    CtSpan *spans = g_new(CtSpan, body->span_count);
    body->spans = spans;
    uint64_t offset = 0;
    uint64_t line = 0;
    for (size_t i = 0; i < body->span_count; i++) {
        spans[i].offset = take_change(&cursor, &offset);
        spans[i].file = take_bounded(&cursor, file_count);
        spans[i].line = take_change(&cursor, &line);
        spans[i].inlined = take_bounded(&cursor, body->inline_count);
    }

    body->reference_count = take_count(&cursor);
    CtReference *references = g_new(CtReference, body->reference_count);
    body->references = references;
    offset = 0;
    for (size_t i = 0; i < body->reference_count; i++) {
        references[i].offset = take_change(&cursor, &offset);
        references[i].name = ct_cursor_string(&cursor);
    }

    if (cursor.failed)
        g_clear_pointer(&body, ct_body_free);
    return body;
}

void ct_body_free(CtBody *body)
{
    g_bytes_unref(((UnpackedBody *)body)->bytes);
    g_free((void *)body->spans);
    g_free((void *)body->inlines);
    g_free((void *)body->references);
    g_free(body);
}
