#include "render/gzip.h"

#include <stdint.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way of asking for the gzip wrapper */
    LEVEL = 5,                         /* higher ones take several times as long over columns of numbers */
};

GBytes *ct_gzip(const void *data, size_t size)
{
    z_stream stream = {0};
    if (size > G_MAXINT32 ||
        deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("cannot compress %zu bytes", size);
    stream.next_in = data;
    stream.avail_in = size;
    stream.avail_out = deflateBound(&stream, size);
    uint8_t *packed = g_malloc(stream.avail_out);
    stream.next_out = packed;
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return g_bytes_new_take(packed, stream.total_out);
}
