/* The translator's own small decoder against Zydis, on seeded random bytes. It may know less, never wrongly.
 */
#include <Zydis/Zydis.h>
#include <glib.h>

#include "exact/shape.h"
#include "unit.h"

enum {
    TRIALS = 600000,
    ROOM = 32,
    INC_FLAGS = ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF,
};

typedef struct {
    uint8_t code[ROOM];
    CtShape shape;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Trial;

/* Bytes drawn evenly would seldom reach the later maps. */
static void draw(GRand *chance, uint8_t code[ROOM])
{
    static const char *const starts[] = {
        "",     "",         "\x0f",     "\x0f",     "\x66\x0f", "\xf3\x0f",
        "\x48", "\x66",     "\x0f\x38", "\xc5",     "\xc4\xe2", "\x66\x0f\x38",
        "\x67", "\xc4\xe3", "\x62\xf1", "\x62\xf2", "\x62\xf3", "\x66\x0f\x3a"};
    for (int i = 0; i < ROOM; i++)
        code[i] = g_rand_int(chance);
    for (const char *byte = starts[g_rand_int_range(chance, 0, G_N_ELEMENTS(starts))]; *byte; byte++)
        *code++ = *byte;
}

/* In user mode, and on any processor that runs x86-64 programs, which Knights Corner did not. */
static bool always_faults(const ZydisDecodedInstruction *instruction)
{
    return (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
           instruction->mnemonic == ZYDIS_MNEMONIC_RSM || instruction->meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
           instruction->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

static bool is_sound(CtFlagUse use, uint32_t flags, const Trial *trial)
{
    const ZydisAccessedFlags *access = trial->instruction.cpu_flags;
    uint32_t written = access->modified | access->set_0 | access->set_1 | access->undefined;
    if (access->tested & flags)
        return use == CT_FLAGS_READ;
    return use != CT_FLAGS_REPLACED || (written & flags) == flags;
}

/* What the two disagree on, or NULL. */
static const char *disagreement(const Trial *trial)
{
    const CtShape *shape = &trial->shape;
    bool transfers = false, rip_relative = false, stores = false;
    for (int i = 0; i < trial->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &trial->operands[i];
        bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            transfers |= operand->reg.value == ZYDIS_REGISTER_RIP && is_written;
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        rip_relative |= operand->mem.base == ZYDIS_REGISTER_RIP;
        stores |= is_written && operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    }
    if (shape->length != trial->instruction.length)
        return "length";
    if (shape->rip_relative != rip_relative)
        return "addressing";
    if (shape->kind != CT_SHAPE_PLAIN)
        return NULL;
    if (transfers)
        return "control flow";
    if (stores && !ct_shape_may_store(trial->code, shape))
        return "storing";
    bool flags_agree = is_sound(shape->flag_use, INC_FLAGS, trial) &&
                       is_sound(shape->all_flags_use, INC_FLAGS | ZYDIS_CPUFLAG_CF, trial);
    return flags_agree ? NULL : "flags";
}

UNIT_TEST(agrees_with_zydis)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) faults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int compared = 0;
    for (int i = 0; i < TRIALS; i++) {
        Trial trial;
        draw(chance, trial.code);
        ct_shape_decode(trial.code, ROOM, &trial.shape);
        if (trial.shape.kind >= CT_SHAPE_32_BIT ||
            ZYAN_FAILED(
                ZydisDecoderDecodeFull(&decoder, trial.code, ROOM, &trial.instruction, trial.operands)) ||
            always_faults(&trial.instruction))
            continue;
        compared++;
        const char *what = disagreement(&trial);
        char *fault =
            what ? g_strdup_printf("%s: %s", ZydisMnemonicGetString(trial.instruction.mnemonic), what) : NULL;
        if (fault && g_hash_table_add(faults, fault))
            print_message("%s\n", fault);
    }
    assert_true(compared > TRIALS / 4);
    assert_int_equal(g_hash_table_size(faults), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_zydis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
