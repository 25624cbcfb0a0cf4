/* `perf record -z` runs one zstd stream through all its compressed records, and cuts it wherever a record is
 * full. So a record inside may start in one of them and end in the next, with plain records between. */
#include "import/perf_stream.h"

#include <zstd.h>

enum {
    RECORD_LIMIT = 1 << 16,
    EXPANDED_CAPACITY = 4 * RECORD_LIMIT,
    /* Copies of stacks that hardly change shrink a few hundred times. */
    EXPANSION_LIMIT = 2000,
    EXPANSION_ALLOWANCE = 64 << 20,
};

struct CtPerfStream {
    CtCursor file;
    bool is_cut;
    size_t offset;
    const char *problem;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer compressed;
    bool holds_output; /* zstd may have more to give without further input */
    uint64_t expanded_total;
    uint8_t *expanded;
    CtCursor unread; /* of `expanded` */
    uint64_t record[RECORD_LIMIT / sizeof(uint64_t)];
};

CtPerfStream *ct_perf_stream_new(GBytes *file, size_t start, size_t end)
{
    CtPerfStream *stream = g_new0(CtPerfStream, 1);
    stream->is_cut = end > g_bytes_get_size(file);
    stream->file = ct_cursor(g_bytes_get_data(file, NULL), MIN(end, g_bytes_get_size(file)));
    ct_cursor_bytes(&stream->file, start);
    return stream;
}

void ct_perf_stream_free(CtPerfStream *stream)
{
    ZSTD_freeDStream(stream->zstd);
    g_free(stream->expanded);
    g_free(stream);
}

size_t ct_perf_stream_offset(const CtPerfStream *stream)
{
    return stream->offset;
}

const char *ct_perf_stream_problem(const CtPerfStream *stream)
{
    return stream->problem;
}

/* NULL, and the cursor is left alone, unless a whole record comes next. */
static const struct perf_event_header *take_record(CtPerfStream *stream, CtCursor *cursor)
{
    struct perf_event_header *record = (struct perf_event_header *)stream->record;
    if (ct_cursor_left(cursor) < sizeof *record)
        return NULL;
    memcpy(record, cursor->data + cursor->offset, sizeof *record);
    if (record->size < sizeof *record || record->type == 0 || record->type > G_MAXUINT8)
        stream->problem = "is damaged";
    if (stream->problem || record->size > ct_cursor_left(cursor))
        return NULL;
    size_t size = record->size;
    return memcpy(record, ct_cursor_bytes(cursor, size), size);
}

static void expand_more(CtPerfStream *stream)
{
    size_t kept = ct_cursor_left(&stream->unread);
    memmove(stream->expanded, stream->expanded + stream->unread.offset, kept);
    ZSTD_outBuffer out = {stream->expanded, EXPANDED_CAPACITY, kept};
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->compressed)))
        stream->problem = "has damaged compressed data";
    stream->holds_output = out.pos == out.size;
    stream->unread = ct_cursor(stream->expanded, out.pos);
    stream->expanded_total += out.pos - kept;
    if (stream->expanded_total >
        EXPANSION_ALLOWANCE + (uint64_t)EXPANSION_LIMIT * (stream->offset + stream->compressed.pos))
        stream->problem = "expands more than 2,000-fold, which is the limit,";
}

static void start_expanding(CtPerfStream *stream, const struct perf_event_header *record)
{
    if (!stream->zstd) {
        stream->zstd = ZSTD_createDStream();
        stream->expanded = g_malloc(EXPANDED_CAPACITY);
    }
    CtCursor body =
        ct_cursor(stream->file.data + stream->offset + sizeof *record, record->size - sizeof *record);
    size_t size = record->type == CT_PERF_COMPRESSED2 ? ct_cursor_u64(&body) : body.size;
    const void *data = ct_cursor_bytes(&body, size);
    if (body.failed)
        stream->problem = "has damaged compressed data";
    else
        stream->compressed = (ZSTD_inBuffer){data, size, 0};
}

/* Two kinds of record are followed by data that their size leaves out. */
static void skip_attachment(CtPerfStream *stream, const struct perf_event_header *record)
{
    CtCursor body = ct_cursor(record + 1, record->size - sizeof *record);
    if (record->type == CT_PERF_AUXTRACE)
        ct_cursor_bytes(&stream->file, ct_cursor_u64(&body));
    else if (record->type == CT_PERF_TRACING_DATA)
        ct_cursor_bytes(&stream->file, ct_cursor_u32(&body));
}

const struct perf_event_header *ct_perf_stream_next(CtPerfStream *stream)
{
    while (!stream->problem) {
        const struct perf_event_header *record = take_record(stream, &stream->unread);
        if (record || stream->problem)
            return record;
        if (stream->compressed.pos < stream->compressed.size || stream->holds_output) {
            expand_more(stream);
            continue;
        }
        stream->offset = stream->file.offset;
        record = take_record(stream, &stream->file);
        if (!record)
            break;
        if (record->type != CT_PERF_COMPRESSED && record->type != CT_PERF_COMPRESSED2) {
            skip_attachment(stream, record);
            return record;
        }
        start_expanding(stream, record);
    }
    if (!stream->problem && (stream->is_cut || stream->file.failed || ct_cursor_left(&stream->file) ||
                             ct_cursor_left(&stream->unread)))
        stream->problem = "is cut off";
    return NULL;
}
