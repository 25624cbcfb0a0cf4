/* The table of operand forms must say of any instruction what decoding that very instruction does. */
#include <glib.h>

#include "exact/form_table.h"
#include "unit.h"

enum {
    TRIALS = 400000,
    ROOM = 32,
};

static CtFormTable table;

/* Random bytes after an escape or a vector prefix, with a SIB byte and a displacement of 1. */
static void make_instruction(GRand *random, uint8_t code[ROOM])
{
    static const char *const escapes[] = {"",         "\x48",     "\x66",         "\x0f",
                                          "\x66\x0f", "\xf2\x0f", "\xf3\x48\x0f", "\x66\x0f\x38"};
    uint32_t bits = g_rand_int(random);
    uint8_t *at = memset(code, 0, ROOM), map = 1 + bits % 3, common = 0x78 | (bits >> 8 & 0x87);
    if (bits >> 30 == 0) {
        at = (uint8_t *)stpcpy((char *)at, escapes[(bits >> 16) % G_N_ELEMENTS(escapes)]);
    } else if (bits >> 30 == 1) {
        at = mempcpy(at, (uint8_t[]){0xc4, 0xe0 | map, common}, 3);
    } else {
        at = mempcpy(at, (uint8_t[]){0x62, 0xf0 | map, common | 4, 0x08 | (bits >> 16 & 0x71)}, 4);
    }
    bits = g_rand_int(random);
    memcpy(at, (uint8_t[]){bits, 0x44 | (bits >> 8 & 0x38), 0x1e, 1}, 4);
}

/* The table does not tell apart the members of these groups, which touch no array: the control register's
 * load and store, the tiles' configuration and the Xeon Phi's prefetches. */
static bool is_exempt(const CtShape *shape)
{
    return shape->encoding != CT_ENCODING_LEGACY &&
           (shape->map == 1 ? shape->opcode == 0xae
                            : shape->map == 2 && (shape->opcode == 0x49 || shape->opcode >> 1 == 0xc6 >> 1));
}

static void test_the_table_agrees_with_the_decoder(void **state G_GNUC_UNUSED)
{
    ct_form_table_fill(&table);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int compared = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint8_t code[ROOM];
        make_instruction(random, code);
        CtShape shape;
        ct_shape_decode(code, ROOM, &shape);
        CtOperandForm expected = {0};
        if (shape.kind != CT_SHAPE_PLAIN || is_exempt(&shape) || !shape.in_memory ||
            code[shape.modrm_at + 1] != 0x1e || !ct_operand_form_add(code, ROOM, &expected) || !expected.size)
            continue;
        CtOperandForm found = ct_form_table_find(&table, code, &shape);
        if (found.size != expected.size || found.kind != expected.kind ||
            found.displacement_unit != expected.displacement_unit || expected.writes & ~found.writes ||
            expected.unnamed_writes & ~found.unnamed_writes)
            fail_msg("encoding %d, map %d, opcode %02x /%d", shape.encoding, shape.map, shape.opcode,
                     code[shape.modrm_at] >> 3 & 7);
        compared++;
    }
    assert_true(compared > TRIALS / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_table_agrees_with_the_decoder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
