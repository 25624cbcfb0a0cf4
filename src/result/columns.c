/* Reading a result is mostly this, so numbers are looked at eight bytes at a time. Once the columns have been
 * found, each is known to have a number for every row, and reading one checks nothing. */
#include "result/columns.h"

#include <string.h>

#include "base/cursor.h"

static const uint64_t LOW_BITS = 0x0101010101010101;
static const uint64_t HIGH_BITS = 0x8080808080808080; /* each is set if its number goes on */

static inline uint64_t word_at(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* The end of `count` numbers, or NULL if there are fewer. */
static const uint8_t *skip_numbers(const uint8_t *at, const uint8_t *end, size_t count)
{
    for (; count > sizeof(uint64_t) && end - at >= (ptrdiff_t)sizeof(uint64_t); at += sizeof(uint64_t))
        count -= ((~word_at(at) & HIGH_BITS) >> 7) * LOW_BITS >> 56;
    for (; count > 0 && at < end; at++)
        count -= *at < 0x80;
    return count == 0 ? at : NULL;
}

static bool starts_with_zeros(const uint8_t *at, const uint8_t *end, size_t count)
{
    return count == 0 || ((size_t)(end - at) >= count && *at == 0 && memcmp(at, at + 1, count - 1) == 0);
}

bool ct_packed_columns_find(const CtLayout *layout, GBytes *bytes, CtPackedColumns *found)
{
    CtCursor cursor = ct_cursor(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    found->rows = ct_cursor_varint(&cursor);
    found->count = 0;
    if (found->rows == 0 || found->rows > CT_CHUNK_ROWS)
        return false;
    const uint8_t *end = cursor.data + cursor.size;
    for (const CtField *field = layout->fields; ct_cursor_left(&cursor) > 0; field++) {
        uint64_t index = ct_cursor_varint(&cursor);
        while (field->name && (uint64_t)(field - layout->fields) != index)
            field++;
        const uint8_t *first = cursor.data + cursor.offset;
        const uint8_t *second = skip_numbers(first, end, 1);
        if (!field->name || !second)
            return false;
        size_t others = found->rows - 1;
        bool is_constant = starts_with_zeros(second, end, others);
        const uint8_t *after = is_constant ? second + others : skip_numbers(second, end, others);
        if (!after)
            return false;
        found->columns[found->count++] = (CtPackedColumn){field, is_constant, first, end};
        ct_cursor_bytes(&cursor, after - first);
    }
    return !cursor.failed;
}

static uint64_t take_long_number(const uint8_t **at)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift = MIN(shift + 7, 63)) {
        uint8_t byte = *(*at)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* Lengths vary at random, so no branch depends on them. */
static inline uint64_t take_number(const uint8_t **at, const uint8_t *end)
{
    uint64_t word = end - *at >= (ptrdiff_t)sizeof word ? word_at(*at) : HIGH_BITS;
    uint64_t last_bytes = ~word & HIGH_BITS;
    if (G_UNLIKELY(!last_bytes)) {
        const uint8_t *next = *at;
        word = take_long_number(&next);
        *at = next;
        return word;
    }
    *at += __builtin_ctzll(last_bytes) / 8 + 1;
    word &= (last_bytes ^ (last_bytes - 1)) & ~HIGH_BITS;
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    return (word & 0x0fffffff) | (word >> 32) << 28;
}

static inline uint64_t signed_change(uint64_t number)
{
    return (number >> 1) ^ -(number & 1);
}

static void decode(CtPackedColumn *column, size_t count, uint64_t *values)
{
    enum {
        GROUP = sizeof(uint64_t)
    };
    const uint8_t *at = column->next, *end = column->end;
    uint64_t value = column->value;
    size_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        uint64_t word = word_at(at);
        if (word & HIGH_BITS) {
            for (int k = 0; k < GROUP; k++)
                values[i + k] = value += signed_change(take_number(&at, end));
            continue;
        }
#pragma GCC unroll 8
        for (int k = 0; k < GROUP; k++)
            values[i + k] = value += signed_change(at[k]);
        at += GROUP;
    }
    for (; i < count; i++)
        values[i] = value += signed_change(take_number(&at, end));
    column->next = at;
    column->value = value;
}

uint64_t *ct_packed_columns_decode(CtPackedColumns *packed)
{
    size_t varying = 0;
    for (size_t i = 0; i < packed->count; i++)
        varying += !packed->columns[i].is_constant;
    uint64_t *all = g_new(uint64_t, varying * packed->rows), *values = all;
    for (CtPackedColumn *column = packed->columns; column < packed->columns + packed->count; column++) {
        if (column->is_constant)
            continue;
        CtPackedColumn reading = *column;
        decode(&reading, packed->rows, values);
        column->decoded = values;
        values += packed->rows;
    }
    return all;
}

void ct_packed_column_read(CtPackedColumn *column, size_t count, uint64_t *values)
{
    if (!column->decoded) {
        decode(column, count, values);
        return;
    }
    memcpy(values, column->decoded, count * sizeof *values);
    column->decoded += count;
    column->value = values[count - 1];
}

bool ct_packed_column_skip_repeats(CtPackedColumn *column, size_t count)
{
    const uint64_t *decoded = column->decoded;
    if (decoded) {
        bool are_same =
            *decoded == column->value && memcmp(decoded, decoded + 1, (count - 1) * sizeof *decoded) == 0;
        column->decoded += are_same ? count : 0;
        return are_same;
    }
    bool repeats = starts_with_zeros(column->next, column->end, count);
    column->next += repeats ? count : 0;
    return repeats;
}

void ct_field_set_all(const CtField *field, const uint64_t *values, size_t count, void *rows, size_t row_size)
{
    char *at = (char *)rows + field->offset;
    if (field->type == CT_FIELD_FLAG)
        for (size_t i = 0; i < count; i++, at += row_size)
            *(bool *)at = values[i] != 0;
    else if (field->type == CT_FIELD_INT64)
        for (size_t i = 0; i < count; i++, at += row_size)
            *(uint64_t *)at = values[i];
    else
        for (size_t i = 0; i < count; i++, at += row_size)
            *(uint32_t *)at = (uint32_t)values[i];
}

bool ct_unpack_rows(const CtLayout *layout, GBytes *bytes, GArray *rows)
{
    CtPackedColumns packed;
    if (!ct_packed_columns_find(layout, bytes, &packed))
        return false;
    size_t first = rows->len;
    g_array_set_size(rows, first + packed.rows);
    void *added = memset(rows->data + first * layout->row_size, 0, packed.rows * layout->row_size);
    g_autofree uint64_t *values = g_new(uint64_t, packed.rows);
    for (CtPackedColumn *column = packed.columns; column < packed.columns + packed.count; column++) {
        ct_packed_column_read(column, packed.rows, values);
        ct_field_set_all(column->field, values, packed.rows, added, layout->row_size);
    }
    return true;
}
