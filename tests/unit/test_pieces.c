/* Packed pieces, against the pieces that they were made from. */
#include <glib.h>
#include <string.h>

#include "exact/pieces.h"
#include "unit.h"

enum {
    COUNT = 400,
    FIELD_LIMIT = 1 << 12,
};

static bool happens(GRand *chance)
{
    return g_rand_int_range(chance, 0, 4) == 0;
}

/* Mostly like the one before, as real ones are. */
static CtPiece draw(GRand *chance, CtPiece last)
{
    CtPiece piece = last;
    piece.length = g_rand_int_range(chance, 0, CT_LONGEST_PIECE + 1);
    piece.has_lanes = happens(chance);
    piece.position += happens(chance) ? g_rand_int(chance) : (uint32_t)g_rand_int_range(chance, -1, 5);
    piece.offset = happens(chance) ? g_rand_int(chance) : happens(chance) ? 0 : ct_piece_end_offset(&last);
    piece.spilled = happens(chance) ? g_rand_int(chance) : last.spilled;
    piece.flags = g_rand_int_range(chance, 0, happens(chance) ? 256 : 16);
    return piece;
}

UNIT_TEST(every_byte_keeps_its_state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    CtPiece pieces[COUNT];
    for (int i = 0; i < COUNT; i++)
        pieces[i] = draw(chance, i ? pieces[i - 1] : (CtPiece){0});
    uint8_t packed[COUNT * CT_PACKED_PIECE_LIMIT];
    size_t size = ct_pieces_pack(pieces, COUNT, packed);
    uint32_t distance = 0;
    for (const CtPiece *piece = pieces; piece < pieces + COUNT; piece++) {
        for (unsigned inside = 0; inside < piece->length; inside++) {
            CtPiece expected = *piece, found = ct_pieces_find(packed, size, distance++);
            expected.offset = (piece->offset + (piece->flags & CT_PIECE_COPIED ? inside : 0)) % FIELD_LIMIT;
            assert_memory_equal(&found, &expected, sizeof found);
        }
    }
    assert_int_equal(ct_pieces_find(packed, size, distance).length, 0);
}

/* The program can overwrite them. The sanitizers see a read past the end. */
UNIT_TEST(damaged_bytes_are_read_within_bounds)
{
    for (size_t size = 1; size < 3 * CT_PACKED_PIECE_LIMIT; size++) {
        g_autofree uint8_t *packed = memset(g_malloc(size), 0xff, size);
        assert_int_equal(ct_pieces_find(packed, size, UINT32_MAX).length, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_keeps_its_state),
        cmocka_unit_test(damaged_bytes_are_read_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
