#include "symbols/unwind_epilogue.h"

#include "base/cursor.h"
#include "isa/instruction.h"

enum {
    LONGEST_PATH = 20000, /* instructions */
    WORD = 8,
    NOT_FIXED = -2,

    RSP = 4, /* as instructions number it */
    RBP = 5,
    REX_W = 8,
    REGISTER_MODE = 3,
    SIB_OF_RSP = 0x24,

    PUSH = 0x50,
    POP = 0x58,
    PUSH_WORD = 0x68,
    PUSH_BYTE = 0x6a,
    WITH_WORD = 0x81, /* arithmetic with an immediate, which ModRM's register field chooses */
    WITH_BYTE = 0x83,
    ADD = 0,
    AND = 4,
    SUBTRACT = 5,
    SUBTRACT_REGISTER = 0x29,
    STORE = 0x89,
    LOAD = 0x8b,
    LOAD_ADDRESS = 0x8d,
    LEAVE = 0xc9,
};

static const uint8_t DWARF_NUMBERS[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* An instruction with a one-byte opcode. Those after `opcode` mean something only if it has a ModRM byte. */
typedef struct {
    bool is_wide;
    uint8_t opcode, in_opcode; /* the second is the register of a push or a pop */
    uint8_t mode, reg, rm;
    CtCursor rest;
} Fields;

static Fields fields_of(const uint8_t *code, size_t length)
{
    CtCursor cursor = ct_cursor(code, length);
    uint8_t rex = (*code & 0xf0) == 0x40 ? ct_cursor_u8(&cursor) : 0;
    uint8_t opcode = ct_cursor_u8(&cursor), modrm = ct_cursor_u8(&cursor), high = (rex & 1) << 3;
    return (Fields){
        rex & REX_W,        opcode, high | (opcode & 7), modrm >> 6, (rex & 4) << 1 | (modrm >> 3 & 7),
        high | (modrm & 7), cursor};
}

static int64_t read_signed(CtCursor *cursor, bool is_word)
{
    return is_word ? (int32_t)ct_cursor_u32(cursor) : (int8_t)ct_cursor_u8(cursor);
}

static void restore(CtFrameLayout *layout, uint8_t reg, int64_t offset)
{
    layout->saved |= 1ULL << DWARF_NUMBERS[reg];
    layout->offsets[DWARF_NUMBERS[reg]] = layout->return_offset + offset;
}

static bool changes_stack_pointer(const Fields *fields)
{
    uint8_t opcode = fields->opcode;
    if ((opcode & ~7) == PUSH || opcode == PUSH_WORD || opcode == PUSH_BYTE || opcode == LEAVE)
        return true;
    bool to_rm = opcode == WITH_WORD || opcode == WITH_BYTE || (opcode < 0x38 && (opcode & 7) == 1);
    bool to_reg = opcode == LOAD || opcode == LOAD_ADDRESS || (opcode < 0x38 && (opcode & 7) == 3);
    return fields->is_wide &&
           ((to_rm && fields->mode == REGISTER_MODE && fields->rm == RSP) || (to_reg && fields->reg == RSP));
}

/* Until the return, `return_offset` is where the stack pointer stands. False if that can no longer be told.
 */
static bool follow(CtFrameLayout *layout, Fields fields)
{
    bool is_on_rsp = fields.is_wide && fields.rm == RSP, is_direct = fields.mode == REGISTER_MODE;
    bool has_immediate = fields.opcode == WITH_WORD || fields.opcode == WITH_BYTE;
    if ((fields.opcode & ~7) == POP) {
        restore(layout, fields.in_opcode, 0);
        layout->return_offset += WORD;
        return fields.in_opcode != RSP;
    }
    if (is_on_rsp && is_direct && has_immediate && fields.reg == ADD) {
        int64_t bytes = read_signed(&fields.rest, fields.opcode == WITH_WORD);
        layout->return_offset += bytes;
        return bytes >= 0;
    }
    if (is_on_rsp && is_direct && fields.opcode == STORE) {
        bool is_reloaded = layout->saved >> DWARF_NUMBERS[fields.reg] & 1;
        *layout = (CtFrameLayout){DWARF_NUMBERS[fields.reg]};
        return !is_reloaded;
    }
    if (is_on_rsp && !is_direct && fields.opcode == LOAD && ct_cursor_u8(&fields.rest) == SIB_OF_RSP)
        restore(layout, fields.reg, fields.mode ? read_signed(&fields.rest, fields.mode == 2) : 0);
    return !changes_stack_pointer(&fields);
}

/* The path passes by every branch, and takes the jumps that go forward. */
CtUnwindRule *ct_unwind_rule_new_from_epilogue(const CtUnwindPoint *point, uint64_t address)
{
    CtImage *image = point->place.image;
    if (!point->routine || ct_image_arch(image) != CT_ARCH_X86_64)
        return NULL;
    uint64_t end = point->routine->symbol.start + point->routine->symbol.size;
    CtFrameLayout layout = {DWARF_NUMBERS[RSP]};
    for (unsigned step = 0; step < LONGEST_PATH && address < end; step++) {
        size_t size;
        const uint8_t *code = ct_image_bytes(image, address, &size);
        CtInstruction next;
        if (!code || !ct_instruction_decode(CT_ARCH_X86_64, code, size, address, &next) ||
            next.flow == CT_FLOW_STOP || !follow(&layout, fields_of(code, next.length)))
            return NULL;
        if (next.flow == CT_FLOW_RETURN)
            return ct_unwind_rule_new_from_layout(ct_unwind_arch(CT_ARCH_X86_64), &layout);
        if (next.flow == CT_FLOW_JUMP && (next.operand_kind != CT_OPERAND_TARGET || next.operand <= address))
            return NULL;
        address = next.flow == CT_FLOW_JUMP ? next.operand : address + next.length;
    }
    return NULL;
}

int32_t ct_unwind_fixed_link_height(const CtUnwindPoint *point)
{
    const CtSymbol *symbol = &point->routine->symbol;
    int32_t height = NOT_FIXED;
    bool is_in_prologue = false;
    CtInstruction next;
    for (uint64_t address = symbol->start; address < symbol->start + symbol->size; address += next.length) {
        size_t size;
        const uint8_t *code = ct_image_bytes(point->place.image, address, &size);
        if (!code || !ct_instruction_decode(CT_ARCH_X86_64, code, size, address, &next))
            return NOT_FIXED;
        Fields fields = fields_of(code, next.length);
        bool is_direct = fields.is_wide && fields.mode == REGISTER_MODE;
        bool is_on_rsp = is_direct && fields.rm == RSP;
        bool has_immediate = fields.opcode == WITH_WORD || fields.opcode == WITH_BYTE;
        if (is_on_rsp && (fields.opcode == SUBTRACT_REGISTER || (has_immediate && fields.reg == AND)))
            return NOT_FIXED;
        is_in_prologue &= next.flow == CT_FLOW_NEXT && address < point->place.address;
        if (is_direct && fields.opcode == STORE && fields.reg == RSP && fields.rm == RBP && height < 0) {
            height = 0;
            is_in_prologue = true;
        } else if (is_in_prologue && (fields.opcode & ~7) == PUSH) {
            height++;
        } else if (is_in_prologue && is_on_rsp && has_immediate &&
                   (fields.reg == SUBTRACT || fields.reg == ADD)) {
            int64_t words = read_signed(&fields.rest, fields.opcode == WITH_WORD) / WORD;
            height += (int32_t)(fields.reg == ADD ? -words : words);
        }
    }
    return height < 0 ? NOT_FIXED : height;
}
