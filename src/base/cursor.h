/* Reads bytes that came from outside. A read past the end fails the cursor for good: that read and every
 * later one give zero, and `offset` stays where it failed. So read a whole record, then check once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool failed;
} CtCursor;

static inline CtCursor ct_cursor(const void *data, size_t size)
{
    return (CtCursor){.data = data, .size = size};
}

static inline size_t ct_cursor_left(const CtCursor *cursor)
{
    return cursor->failed ? 0 : cursor->size - cursor->offset;
}

/* The next `size` bytes, in place and not aligned; NULL if there are fewer. */
const void *ct_cursor_bytes(CtCursor *cursor, size_t size);

/* A cursor over the next `size` bytes; a failed one if there are fewer. */
CtCursor ct_cursor_part(CtCursor *cursor, size_t size);

/* Little-endian integers. */
uint8_t ct_cursor_u8(CtCursor *cursor);
uint16_t ct_cursor_u16(CtCursor *cursor);
uint32_t ct_cursor_u32(CtCursor *cursor);
uint64_t ct_cursor_u64(CtCursor *cursor);

/* A NUL-terminated string, in place; "" on failure. */
const char *ct_cursor_string(CtCursor *cursor);

/* An unsigned LEB128 number. Inline, because reading a result is mostly this. */
static inline uint64_t ct_cursor_varint(CtCursor *cursor)
{
    if (ct_cursor_left(cursor) > 0 && cursor->data[cursor->offset] < 0x80)
        return cursor->data[cursor->offset++];
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && ct_cursor_left(cursor) > 0; shift += 7) {
        uint8_t byte = cursor->data[cursor->offset++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}
