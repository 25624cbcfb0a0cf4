#include "render/protobuf.h"

#include <string.h>

enum {
    WIRE_VARINT = 0,
    WIRE_LENGTH = 2,
    WIRE_TYPE_BITS = 3,
};

void ct_proto_varint(GByteArray *message, uint64_t value)
{
    do {
        uint8_t byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
        g_byte_array_append(message, &byte, 1);
        value >>= 7;
    } while (value);
}

void ct_proto_number(GByteArray *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    ct_proto_varint(message, field << WIRE_TYPE_BITS | WIRE_VARINT);
    ct_proto_varint(message, value);
}

static void add_bytes(GByteArray *message, unsigned field, const void *bytes, size_t size)
{
    ct_proto_varint(message, field << WIRE_TYPE_BITS | WIRE_LENGTH);
    ct_proto_varint(message, size);
    g_byte_array_append(message, bytes, size);
}

void ct_proto_string(GByteArray *message, unsigned field, const char *text)
{
    add_bytes(message, field, text, strlen(text));
}

void ct_proto_take(GByteArray *message, unsigned field, GByteArray *inner)
{
    add_bytes(message, field, inner->data, inner->len);
    g_byte_array_set_size(inner, 0);
}
