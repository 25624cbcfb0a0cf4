/* An open hash table over one array of records: a page numbers millions of them, too many to allocate one
 * by one. */
#include "base/numbering.h"

#include <string.h>

#include "base/hash.h"

enum {
    FIRST_SLOTS = 64,
};

struct CtNumbering {
    GArray *records;
    size_t size;
    size_t key_size;
    uint32_t *slots; /* a record's number plus one, or 0; at most half are used */
    size_t slot_count;
    uint32_t first; /* the least number that a key can have */
};

CtNumbering *ct_numbering_new(size_t size, size_t key_size)
{
    CtNumbering *numbering = g_new(CtNumbering, 1);
    *numbering = (CtNumbering){g_array_new(FALSE, FALSE, size), size, key_size, g_new0(uint32_t, FIRST_SLOTS),
                               FIRST_SLOTS};
    return numbering;
}

void ct_numbering_free(CtNumbering *numbering)
{
    g_array_unref(numbering->records);
    g_free(numbering->slots);
    g_free(numbering);
}

GArray *ct_numbering_skip_zero(CtNumbering *numbering)
{
    numbering->first = 1;
    memset(g_array_set_size(numbering->records, 1)->data, 0, numbering->size);
    return numbering->records;
}

uint32_t ct_numbering_count(const CtNumbering *numbering)
{
    return numbering->records->len;
}

void *ct_numbered(const CtNumbering *numbering, uint32_t number)
{
    return numbering->records->data + number * numbering->size;
}

static uint32_t *find_slot(const CtNumbering *numbering, const char *record)
{
    uint64_t hash = 0;
    for (size_t offset = 0; offset < numbering->key_size; offset += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, record + offset, sizeof word);
        hash = ct_hash_add(hash, word);
    }
    for (size_t at = hash >> 32;; at++) {
        uint32_t *slot = &numbering->slots[at & (numbering->slot_count - 1)];
        if (!*slot || memcmp(ct_numbered(numbering, *slot - 1), record, numbering->key_size) == 0)
            return slot;
    }
}

static void grow(CtNumbering *numbering)
{
    g_free(numbering->slots);
    numbering->slot_count *= 2;
    numbering->slots = g_new0(uint32_t, numbering->slot_count);
    for (uint32_t number = numbering->first; number < numbering->records->len; number++)
        *find_slot(numbering, ct_numbered(numbering, number)) = number + 1;
}

uint32_t ct_number(CtNumbering *numbering, const void *record)
{
    if (numbering->records->len >= numbering->slot_count / 2)
        grow(numbering);
    uint32_t *slot = find_slot(numbering, record);
    if (!*slot)
        *slot = g_array_append_vals(numbering->records, record, 1)->len;
    return *slot - 1;
}

bool ct_numbering_find(const CtNumbering *numbering, const void *key, uint32_t *number)
{
    uint32_t slot = *find_slot(numbering, key);
    *number = slot - 1;
    return slot != 0;
}

GArray *ct_numbering_records(const CtNumbering *numbering)
{
    return numbering->records;
}
