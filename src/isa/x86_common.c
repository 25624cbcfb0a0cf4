/* Nine instructions in ten of compiled integer code are a plain opcode, perhaps after a REX prefix. Their
 * length follows from a table many times faster than Zydis can give it. The unit tests hold the two together.
 */
#include <glib.h>

#include "isa/x86.h"

enum {
    LONGEST = 15,
    REX_MASK = 0xf0,
    REX = 0x40,
    REX_W = 0x08,
    ESCAPE = 0x0f,
    ESCAPED = 0x100, /* added to the opcode that follows it */
    MOD_REGISTER = 3,
    RM_SIB = 4,
    RM_NO_BASE = 5,
    ANY_REG = 0xff,
};

typedef struct {
    bool is_known;
    uint8_t regs; /* a bit for each value of ModRM.reg that is covered; 0 if there is no ModRM */
    uint8_t immediate;
    bool is_memory_only;
    bool widens; /* with REX.W the immediate has 8 bytes */
    CtFlow flow; /* unless it is a return, anything but CT_FLOW_NEXT makes the immediate a target */
} Form;

static const Form forms[2 * ESCAPED] = {
    [0x00 ... 0x03] = {true, ANY_REG}, /* add, or, and, sub, xor, cmp */
    [0x08 ... 0x0b] = {true, ANY_REG},
    [0x20 ... 0x23] = {true, ANY_REG},
    [0x28 ... 0x2b] = {true, ANY_REG},
    [0x30 ... 0x33] = {true, ANY_REG},
    [0x38 ... 0x3b] = {true, ANY_REG},
    [0x3c] = {true, 0, 1},
    [0x3d] = {true, 0, 4},
    [0x50 ... 0x5f] = {true}, /* push, pop */
    [0x63] = {true, ANY_REG}, /* movsxd */
    [0x70 ... 0x7f] = {true, 0, 1, .flow = CT_FLOW_BRANCH},
    [0x80] = {true, ANY_REG, 1}, /* arithmetic with an immediate */
    [0x81] = {true, ANY_REG, 4},
    [0x83] = {true, ANY_REG, 1},
    [0x84 ... 0x8b] = {true, ANY_REG},                /* test, xchg, mov */
    [0x8d] = {true, ANY_REG, .is_memory_only = true}, /* lea */
    [0xa8] = {true, 0, 1},                            /* test */
    [0xb8 ... 0xbf] = {true, 0, 4, .widens = true},   /* mov */
    [0xc0 ... 0xc1] = {true, ANY_REG, 1},             /* shifts */
    [0xc3] = {true, .flow = CT_FLOW_RETURN},
    [0xc6] = {true, 1 << 0, 1}, /* mov */
    [0xc7] = {true, 1 << 0, 4},
    [0xe8] = {true, 0, 4, .flow = CT_FLOW_CALL},
    [0xe9] = {true, 0, 4, .flow = CT_FLOW_JUMP},
    [0xeb] = {true, 0, 1, .flow = CT_FLOW_JUMP},
    [0xf6] = {true, 1 << 0, 1},                            /* test */
    [ESCAPED + 0x40 ... ESCAPED + 0x4f] = {true, ANY_REG}, /* cmov */
    [ESCAPED + 0x80 ... ESCAPED + 0x8f] = {true, 0, 4, .flow = CT_FLOW_BRANCH},
    [ESCAPED + 0x90 ... ESCAPED + 0x9f] = {true, ANY_REG}, /* set */
    [ESCAPED + 0xb6 ... ESCAPED + 0xb7] = {true, ANY_REG}, /* movzx */
};

/* Of ModRM and what it brings. 0 if the form does not cover it, or it holds an address by itself. */
static size_t operand_length(const Form *form, const uint8_t *modrm)
{
    static const uint8_t displacements[] = {0, 1, 4};
    unsigned mod = *modrm >> 6, reg = *modrm >> 3 & 7, rm = *modrm & 7;
    if (!(form->regs >> reg & 1))
        return 0;
    if (mod == MOD_REGISTER)
        return form->is_memory_only ? 0 : 1;
    unsigned base = rm == RM_SIB ? modrm[1] & 7 : rm;
    return mod == 0 && base == RM_NO_BASE ? 0 : 1 + (rm == RM_SIB) + displacements[mod];
}

bool ct_x86_decode_common(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction)
{
    if (size < LONGEST)
        return false;
    const uint8_t *at = code;
    uint8_t rex = (*at & REX_MASK) == REX ? *at++ : 0;
    int opcode = *at++;
    const Form *form = &forms[opcode == ESCAPE ? ESCAPED + *at++ : opcode];
    size_t operand = form->regs ? operand_length(form, at) : 0;
    if (!form->is_known || (form->regs && !operand))
        return false;
    at += operand;
    size_t length = at - code + (form->widens && (rex & REX_W) ? sizeof(uint64_t) : form->immediate);
    *instruction = (CtInstruction){.address = address, .length = length, .flow = form->flow};
    if (form->flow != CT_FLOW_NEXT && form->flow != CT_FLOW_RETURN) {
        uint32_t wide;
        memcpy(&wide, at, sizeof wide);
        instruction->operand_kind = CT_OPERAND_TARGET;
        instruction->operand =
            address + length + (form->immediate == 1 ? (int8_t)*at : (int32_t)GUINT32_FROM_LE(wide));
    }
    return true;
}
