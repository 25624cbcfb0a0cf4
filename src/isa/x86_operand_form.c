#include <glib.h>

#include "isa/operand_form.h"
#include "isa/x86.h"

enum {
    LARGEST_OPERAND = 64, /* the areas of xsave and its like are cut to this */
};

static bool touches_memory(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
    ZydisInstructionCategory category = decoded->meta.category;
    bool is_hint = category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
                   category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_CLFLUSHOPT ||
                   category == ZYDIS_CATEGORY_CLWB || decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    return !is_hint &&
           (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB);
}

static void add_memory(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                       CtOperandForm *form)
{
    form->displacement_unit = (uint8_t)operand->mem.disp.value;
    if (!touches_memory(decoded, operand))
        return;
    form->size = CLAMP(operand->size / 8, 1, LARGEST_OPERAND);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        form->kind = strstr(ZydisMnemonicGetString(decoded->mnemonic), "movnt") ? CT_ACCESS_NONTEMPORAL
                                                                                : CT_ACCESS_STORE;
}

static void add_written(const ZydisDecodedOperand *operand, CtOperandForm *form)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
    if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
        return;
    form->writes |= operand->size == 8 ? CT_WRITES_BYTE : 0;
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG)
        form->writes |= CT_WRITES_REG;
    else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
        form->writes |= CT_WRITES_RM;
    else if (operand->encoding == ZYDIS_OPERAND_ENCODING_NDSNDD)
        form->writes |= CT_WRITES_VVVV;
    else if (operand->encoding == ZYDIS_OPERAND_ENCODING_OPCODE)
        form->writes |= CT_WRITES_OPCODE;
    else
        form->unnamed_writes |= 1U << (whole - ZYDIS_REGISTER_RAX);
}

bool ct_operand_form_add(const uint8_t *code, size_t size, CtOperandForm *form)
{
    CtX86Instruction x86;
    if (!ct_x86_decode_operands(code, size, 0, &x86))
        return false;
    for (const ZydisDecodedOperand *at = x86.operands; at < x86.operands + x86.decoded.operand_count; at++) {
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY && at->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
            add_memory(&x86.decoded, at, form);
        else if (at->type == ZYDIS_OPERAND_TYPE_REGISTER && at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            add_written(at, form);
    }
    return true;
}
