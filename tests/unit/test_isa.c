#include <glib.h>

#include "isa/classify.h"
#include "isa/disassemble.h"
#include "isa/x86.h"
#include "unit.h"

enum {
    ADDRESS = 0x1000,
};

static GByteArray *from_hex(const char *hex)
{
    GByteArray *code = g_byte_array_new();
    for (; *hex; hex += 2) {
        uint8_t byte = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
        g_byte_array_append(code, &byte, 1);
    }
    return code;
}

static bool check_common(const uint8_t *code, size_t size)
{
    CtInstruction quick, full;
    if (!ct_x86_decode_common(code, size, ADDRESS, &quick))
        return false;
    assert_true(ct_x86_decode(code, size, ADDRESS, &full));
    assert_true(quick.length == full.length && quick.flow == full.flow && quick.operand == full.operand &&
                quick.operand_kind == full.operand_kind && !full.repeats && !full.padding);
    return true;
}

UNIT_TEST(the_quick_decoder_agrees_with_zydis)
{
    static const char *const starts[] = {"", "41", "48", "4f", "0f", "410f", "4c0f"};
    static const uint8_t fillers[] = {0x24, 0x85}; /* as a SIB byte, with and without a base */
    unsigned covered = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(starts) * G_N_ELEMENTS(fillers); i++) {
        g_autoptr(GByteArray) start = from_hex(starts[i / G_N_ELEMENTS(fillers)]);
        uint8_t code[16];
        memset(code, fillers[i % G_N_ELEMENTS(fillers)], sizeof code);
        for (guint b = 0; b < start->len; b++)
            code[b] = start->data[b];
        for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
            code[start->len] = pair >> 8;
            code[start->len + 1] = pair;
            covered += check_common(code, sizeof code);
        }
    }
    assert_true(covered > 100000);
}

UNIT_TEST(flow_and_operands)
{
    static const struct {
        const char *hex;
        CtFlow flow;
        CtOperandKind kind;
        int64_t operand;
        bool repeats;
        bool padding;
    } cases[] = {
        {"75fe", CT_FLOW_BRANCH, CT_OPERAND_TARGET, ADDRESS},
        {"e810000000", CT_FLOW_CALL, CT_OPERAND_TARGET, ADDRESS + 0x15},
        {"e9fbefffff", CT_FLOW_JUMP, CT_OPERAND_TARGET, 0},
        {"ff2508000000", CT_FLOW_JUMP, CT_OPERAND_DATA, ADDRESS + 0xe},        /* jmp [rip+8] */
        {"ff24c500204000", CT_FLOW_JUMP, CT_OPERAND_DATA, 0x402000},           /* jmp [rax*8+0x402000] */
        {"c7050000000001000000", CT_FLOW_NEXT, CT_OPERAND_DATA, ADDRESS + 10}, /* mov [rip], 1 */
        {"64488b0425f0ffffff", CT_FLOW_NEXT, CT_OPERAND_THREAD, -16},
        {"488d04d510000000", CT_FLOW_NEXT}, /* lea rax, [rdx*8+16] */
        {"488b4510", CT_FLOW_NEXT},         /* mov rax, [rbp+16] */
        {"ffd0", CT_FLOW_CALL},
        {"f3c3", CT_FLOW_RETURN},
        {"0f05", CT_FLOW_NEXT},
        {"0f01d5", CT_FLOW_NEXT}, /* xend */
        {"0f0b", CT_FLOW_STOP},
        {"f348ab", CT_FLOW_NEXT, .repeats = true},
        {"f3480fb8c0", CT_FLOW_NEXT}, /* popcnt, whose F3 is not a rep */
        {"662e0f1f840000000000", CT_FLOW_NEXT, .padding = true},
        {"cc", CT_FLOW_STOP, .padding = true},
        {"f30f1efa", CT_FLOW_NEXT}, /* endbr64 */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GByteArray) code = from_hex(cases[i].hex);
        CtInstruction got;
        assert_true(ct_instruction_decode(CT_ARCH_X86_64, code->data, code->len, ADDRESS, &got));
        if (got.length != code->len || got.flow != cases[i].flow || got.operand_kind != cases[i].kind ||
            (int64_t)got.operand != cases[i].operand || got.repeats != cases[i].repeats ||
            got.padding != cases[i].padding)
            fail_msg("%s is decoded wrongly", cases[i].hex);
        assert_false(ct_instruction_decode(CT_ARCH_X86_64, code->data, code->len - 1, ADDRESS, &got));
    }
}

UNIT_TEST(names_stand_in_for_addresses)
{
    static const struct {
        const char *hex;
        const char *intel;
        const char *att;
    } cases[] = {
        {"e810000000", "call    grid", "call    grid"},
        {"ff1508000000", "call    qword ptr [rip+grid]", "call    *grid(%rip)"},
        {"f20f5804c500204000", "addsd   xmm0, qword ptr [rax*8+grid]", "addsd   grid(,%rax,8), %xmm0"},
        {"64488b0425f0ffffff", "mov     rax, qword ptr fs:[grid]", "mov     %fs:grid, %rax"},
        {"488b45f0", "mov     rax, qword ptr [rbp-0x10]", "mov     -0x10(%rbp), %rax"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GByteArray) code = from_hex(cases[i].hex);
        g_autofree char *intel =
            ct_instruction_text(CT_ARCH_X86_64, code->data, code->len, ADDRESS, CT_SYNTAX_INTEL, "grid");
        g_autofree char *att =
            ct_instruction_text(CT_ARCH_X86_64, code->data, code->len, ADDRESS, CT_SYNTAX_ATT, "grid");
        assert_string_equal(intel, cases[i].intel);
        assert_string_equal(att, cases[i].att);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_quick_decoder_agrees_with_zydis),
        cmocka_unit_test(flow_and_operands),
        cmocka_unit_test(names_stand_in_for_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
