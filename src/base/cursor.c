#include "base/cursor.h"

#include <string.h>

const void *ct_cursor_bytes(CtCursor *cursor, size_t size)
{
    if (cursor->failed || size > ct_cursor_left(cursor)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->offset += size;
    return cursor->data + cursor->offset - size;
}

CtCursor ct_cursor_part(CtCursor *cursor, size_t size)
{
    const void *bytes = ct_cursor_bytes(cursor, size);
    return (CtCursor){.data = bytes, .size = bytes ? size : 0, .failed = cursor->failed};
}

static inline uint64_t read_integer(CtCursor *cursor, size_t size)
{
    uint64_t value = 0;
    const void *bytes = ct_cursor_bytes(cursor, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return GUINT64_FROM_LE(value);
}

uint8_t ct_cursor_u8(CtCursor *cursor)
{
    return read_integer(cursor, sizeof(uint8_t));
}

uint16_t ct_cursor_u16(CtCursor *cursor)
{
    return read_integer(cursor, sizeof(uint16_t));
}

uint32_t ct_cursor_u32(CtCursor *cursor)
{
    return read_integer(cursor, sizeof(uint32_t));
}

uint64_t ct_cursor_u64(CtCursor *cursor)
{
    return read_integer(cursor, sizeof(uint64_t));
}

const char *ct_cursor_string(CtCursor *cursor)
{
    size_t left = ct_cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
    const char *string = ct_cursor_bytes(cursor, length + 1);
    return string ? string : "";
}
