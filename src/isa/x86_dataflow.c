#include <glib.h>
#include <string.h>

#include "isa/x86.h"

static const CtLinearSum nothing = {{CT_REGISTER_NONE, CT_REGISTER_NONE}};

static int register_number(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return (int)whole - ZYDIS_REGISTER_RAX;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return CT_REGISTER_VECTORS + (int)whole - ZYDIS_REGISTER_ZMM0;
    return CT_REGISTER_NONE;
}

static int operand_number(const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return CT_REGISTER_MEMORY;
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value)
                                                        : CT_REGISTER_NONE;
}

static CtLinearSum address_of(const ZydisDecodedOperand *operand)
{
    return (CtLinearSum){{register_number(operand->mem.base), register_number(operand->mem.index)},
                         {1, operand->mem.scale},
                         operand->mem.disp.value};
}

static bool find_linear_result(const CtX86Instruction *x86, CtLinearSum *result)
{
    const ZydisDecodedOperand *last = &x86->operands[MAX(x86->decoded.operand_count_visible, 1) - 1];
    int first = operand_number(&x86->operands[0]), second = operand_number(&x86->operands[1]);
    bool has_constant = last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t constant = has_constant ? last->imm.value.s : 0;
    switch (x86->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        *result = (CtLinearSum){{second, CT_REGISTER_NONE}, {1}, constant};
        return true;
    case ZYDIS_MNEMONIC_ADD:
        *result = (CtLinearSum){{first, second}, {1, 1}, constant};
        return true;
    case ZYDIS_MNEMONIC_SUB:
        *result = (CtLinearSum){{first, second}, {1, -1}, -constant};
        return true;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        *result = (CtLinearSum){
            {first, CT_REGISTER_NONE}, {1}, x86->decoded.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1};
        return true;
    case ZYDIS_MNEMONIC_LEA:
        *result = address_of(last);
        return true;
    case ZYDIS_MNEMONIC_SHL:
        *result = (CtLinearSum){{first, CT_REGISTER_NONE}, {(int64_t)1 << (constant & 31)}};
        return has_constant && constant < 32;
    case ZYDIS_MNEMONIC_IMUL:
        *result = (CtLinearSum){{second, CT_REGISTER_NONE}, {constant}};
        return has_constant;
    default:
        return false;
    }
}

/* The digits of vfmadd231sd name the two factors and then the addend. */
static CtRegisterSet addends_of(const CtX86Instruction *x86, const char *name, CtRegisterSet reads)
{
    const char *digits = strpbrk(name, "123");
    if (!g_str_has_prefix(name, "vf") || !digits || strspn(digits, "123") != 3)
        return strstr(name, "add") || strstr(name, "sub") || strstr(name, "min") || strstr(name, "max")
                   ? reads
                   : 0;
    /* A mask counts as the second operand. */
    int place = digits[2] - '1';
    place += place > 0 && x86->decoded.operand_count_visible > 3;
    return ct_register_set(operand_number(&x86->operands[place]));
}

bool ct_x86_dataflow(const uint8_t *code, size_t size, CtDataflow *flow)
{
    CtX86Instruction x86;
    if (!ct_x86_decode_operands(code, size, 0, &x86))
        return false;
    *flow = (CtDataflow){.last_operand = CT_REGISTER_NONE, .address = nothing, .result = nothing};
    for (unsigned i = 0; i < x86.decoded.operand_count && !x86.summary.padding; i++) {
        const ZydisDecodedOperand *operand = &x86.operands[i];
        int number = operand_number(operand);
        if (number == CT_REGISTER_MEMORY && i < x86.decoded.operand_count_visible)
            flow->address = address_of(operand);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
            flow->reads |= ct_register_set(number);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            flow->writes |= ct_register_set(number);
        if (i < x86.decoded.operand_count_visible && number != CT_REGISTER_NONE)
            flow->last_operand = number;
    }
    const char *name = ZydisMnemonicGetString(x86.decoded.mnemonic);
    /* These keep the upper lanes of another register, which no compiler's code goes on to use. */
    if (strstr(name, "cvt") || strstr(name, "sqrts") || strstr(name, "rounds"))
        flow->reads = ct_register_set(flow->last_operand);
    if (strstr(name, "xor") && x86.decoded.operand_count_visible > 1 && x86.decoded.raw.imm[0].size == 0 &&
        flow->reads == ct_register_set(flow->last_operand))
        flow->reads = 0;
    flow->addends = addends_of(&x86, name, flow->reads);
    flow->is_linear = find_linear_result(&x86, &flow->result);
    flow->is_product = !flow->is_linear && x86.decoded.mnemonic == ZYDIS_MNEMONIC_IMUL;
    return true;
}
