/* Control flow and referenced addresses, read from the raw encoding: Zydis takes as long again to decode
 * operands, and this runs over every function that a recording hits. */
#include "isa/x86.h"

enum {
    MODRM_RIP_RELATIVE = 5, /* the r/m field, when mod is 0 */
};

static ZydisDecoder long_mode_decoder(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static CtFlow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
        return CT_FLOW_STOP;
    case ZYDIS_MNEMONIC_XABORT: /* Zydis files these under branches, but they have no target */
    case ZYDIS_MNEMONIC_XEND:
        return CT_FLOW_NEXT;
    default:
        break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return CT_FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return CT_FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return CT_FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_SYSRET:
        return CT_FLOW_RETURN;
    default:
        return CT_FLOW_NEXT;
    }
}

static void find_operand(const ZydisDecodedInstruction *decoded, CtInstruction *instruction)
{
    uint64_t next = instruction->address + decoded->length;
    if (decoded->raw.imm[0].is_relative) {
        instruction->operand_kind = CT_OPERAND_TARGET;
        instruction->operand = next + decoded->raw.imm[0].value.u;
        return;
    }

    /* A displacement with mod 0 has no base register, so it is an address by itself. */
    bool is_address = decoded->raw.disp.size > 0 && decoded->raw.modrm.mod == 0;
    if (!is_address || instruction->padding || (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS))
        return;
    uint64_t displacement = (uint64_t)decoded->raw.disp.value;
    if (decoded->raw.modrm.rm == MODRM_RIP_RELATIVE) {
        instruction->operand_kind = CT_OPERAND_DATA;
        instruction->operand = next + displacement;
    } else if (decoded->mnemonic != ZYDIS_MNEMONIC_LEA) { /* lea rax, [rdx*8+16] is arithmetic */
        bool is_thread = decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS;
        instruction->operand_kind = is_thread ? CT_OPERAND_THREAD : CT_OPERAND_DATA;
        instruction->operand = displacement;
    }
}

static bool repeats(const ZydisDecodedInstruction *decoded)
{
    return decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

static void summarise(const ZydisDecodedInstruction *decoded, uint64_t address, CtInstruction *instruction)
{
    *instruction = (CtInstruction){
        .address = address,
        .length = decoded->length,
        .flow = flow_of(decoded),
        .repeats = repeats(decoded),
        .padding = decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_INT3,
    };
    find_operand(decoded, instruction);
}

bool ct_x86_decode(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction)
{
    ZydisDecoder decoder = long_mode_decoder();
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded)))
        return false;
    summarise(&decoded, address, instruction);
    return true;
}

bool ct_x86_decode_operands(const uint8_t *code, size_t size, uint64_t address, CtX86Instruction *instruction)
{
    ZydisDecoder decoder = long_mode_decoder();
    ZyanStatus status =
        ZydisDecoderDecodeFull(&decoder, code, size, &instruction->decoded, instruction->operands);
    if (!ZYAN_SUCCESS(status))
        return false;
    summarise(&instruction->decoded, address, &instruction->summary);
    return true;
}
