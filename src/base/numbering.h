/* Gives each distinct record a number, from 0 in the order first seen. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct CtNumbering CtNumbering;

/* Records are `size` bytes, a multiple of four, and their first `key_size` tell them apart. Keys are
 * compared as bytes, so they must have no padding. */
CtNumbering *ct_numbering_new(size_t size, size_t key_size);
void ct_numbering_free(CtNumbering *numbering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtNumbering, ct_numbering_free)

/* Makes the first record one of zeros that no key finds, and gives ct_numbering_records. For a new one. */
GArray *ct_numbering_skip_zero(CtNumbering *numbering);

/* The number of the record with this key. If there is none yet, `record` is copied and gets the next. */
uint32_t ct_number(CtNumbering *numbering, const void *record);

/* False if no record has the key, which need not be followed by the rest of one. */
bool ct_numbering_find(const CtNumbering *numbering, const void *key, uint32_t *number);

uint32_t ct_numbering_count(const CtNumbering *numbering);

/* Valid until another record is added. */
void *ct_numbered(const CtNumbering *numbering, uint32_t number);

/* All of them, by number. */
GArray *ct_numbering_records(const CtNumbering *numbering);
