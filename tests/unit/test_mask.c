/* The translator's knowledge of masks against Zydis, for every opcode in every form. */
#include <Zydis/Zydis.h>
#include <glib.h>

#include "exact/mask.h"
#include "isa/classify.h"
#include "unit.h"

enum {
    ROOM = 32,
    MASK = 3, /* the register, of either kind */
};

typedef struct {
    uint8_t code[ROOM];
    CtShape shape;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Trial;

static GHashTable *faults;
static int masked_count;

static void report(const Trial *trial, const char *what)
{
    char *fault = g_strdup_printf("%s: %s", ZydisMnemonicGetString(trial->instruction.mnemonic), what);
    if (g_hash_table_add(faults, fault))
        print_message("%s\n", fault);
}

/* As many as the operand with the fewest elements has. A gather's and a scalar's are not told by Zydis. */
static unsigned expected_lanes(const Trial *trial, const CtWork *work)
{
    unsigned fewest = UINT_MAX;
    for (int i = 0; i < trial->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &trial->operands[i];
        bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (is_memory && operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
            return (work->load_bytes + work->store_bytes) * CHAR_BIT / operand->size;
        bool is_vector = operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                         ZydisRegisterGetClass(operand->reg.value) != ZYDIS_REGCLASS_MASK;
        if (is_vector || (is_memory && work->masks_memory))
            fewest = MIN(fewest, operand->element_count);
    }
    if (trial->instruction.mnemonic == ZYDIS_MNEMONIC_VPSHUFBITQMB) /* whose mask is by the byte */
        return work->load_bytes;
    return work->class == CT_CLASS_SCALAR_FP ? 1 : fewest;
}

static void check_lanes(const Trial *trial)
{
    CtWork work;
    assert_true(ct_instruction_classify(CT_ARCH_X86_64, trial->code, ROOM, &work));
    CtMask mask = ct_mask_of(trial->code, &trial->shape);
    if (mask.lanes && !work.masked)
        report(trial, "it has no mask");
    if (!work.masked || !(work.flops || work.masks_memory))
        return;
    masked_count++;
    unsigned bytes = work.load_bytes + work.store_bytes;
    if (mask.lanes != (mask.lane_size == 1 ? bytes : expected_lanes(trial, &work)))
        report(trial, "lanes");
    else if (work.flops % mask.lanes || (work.masks_memory && bytes % mask.lanes))
        report(trial, "its work does not divide");
}

static void check_changes(const Trial *trial)
{
    for (int i = 0; i < trial->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &trial->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
        bool is_vector = class >= ZYDIS_REGCLASS_XMM && class <= ZYDIS_REGCLASS_ZMM;
        CtMask mask = {4, ZydisRegisterGetId(operand->reg.value), is_vector ? 8 : 0};
        if ((is_vector || class == ZYDIS_REGCLASS_MASK) &&
            !ct_mask_may_change(mask, trial->code, &trial->shape))
            report(trial, "it changes a mask");
    }
}

/* With every opcode, and every extension of it, on a register and on memory. */
static void try_start(const uint8_t *start, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (unsigned form = 0; form < 256 * 16; form++) {
        Trial trial = {0};
        memcpy(trial.code, start, size);
        memcpy(trial.code + size, (uint8_t[]){form / 16, (form & 7) << 3 | (form & 8 ? 0xc5 : 0x04), 0x30},
               3);
        ct_shape_decode(trial.code, ROOM, &trial.shape);
        if (trial.shape.kind != CT_SHAPE_PLAIN ||
            ZYAN_FAILED(
                ZydisDecoderDecodeFull(&decoder, trial.code, ROOM, &trial.instruction, trial.operands)) ||
            trial.instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
            trial.instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
            continue;
        check_lanes(&trial);
        check_changes(&trial);
    }
}

static void try_map(unsigned map, unsigned prefix)
{
    static const uint8_t legacy[] = {0x2e, 0x66, 0xf3, 0xf2};
    if (map <= 3)
        try_start((uint8_t[]){legacy[prefix], 0x0f, map == 2 ? 0x38 : 0x3a}, map == 1 ? 2 : 3);
    for (unsigned bits = 0; bits < 4; bits++) {
        unsigned third = bits & 1 ? MASK : 0;
        uint8_t common = (bits >> 1) << 7 | (~third & 15) << 3 | prefix;
        for (unsigned length = 0; length < 2; length++)
            try_start((uint8_t[]){0xc4, 0xe0 | map, common | length << 2}, 3);
        for (unsigned length_and_bit = 0; length_and_bit < 6; length_and_bit++)
            try_start((uint8_t[]){0x62, 0xf0 | map, common | 4, length_and_bit << 4 | 8 | MASK}, 4);
    }
}

UNIT_TEST(agrees_with_zydis)
{
    faults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    static const unsigned maps[] = {1, 2, 3, 5, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        for (unsigned prefix = 0; prefix < 4; prefix++)
            try_map(maps[i], prefix);
    assert_true(masked_count > 10000);
    assert_int_equal(g_hash_table_size(faults), 0);
    g_hash_table_unref(faults);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_zydis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
