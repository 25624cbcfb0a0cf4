/* Appends the fields of a protocol buffer message. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A bare number, for the inside of a packed list. */
void ct_proto_varint(GByteArray *message, uint64_t value);

/* 0 is the default, and is left out. */
void ct_proto_number(GByteArray *message, unsigned field, uint64_t value);

void ct_proto_string(GByteArray *message, unsigned field, const char *text);

/* An inner message or a packed list. `inner` is emptied for its next use. */
void ct_proto_take(GByteArray *message, unsigned field, GByteArray *inner);
