#include "symbols/trampoline.h"

#include <string.h>

#include "base/cursor.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define JUMP_TO_R11 "\x49\xff\xe3"

enum {
    LONGEST = 27,
    PREFIX_32_BIT = 0x41,
    PREFIX_64_BIT = 0x49,
    MOVE_TO_R10 = 0xba,
    MOVE_TO_R11 = 0xbb,
};

static bool skip(CtCursor *code, const char *instruction)
{
    size_t size = strlen(instruction);
    return ct_cursor_left(code) >= size && memcmp(code->data + code->offset, instruction, size) == 0 &&
           ct_cursor_bytes(code, size);
}

/* The constant that is moved, or 0 if it is another instruction. */
static uint64_t read_move(CtCursor *code, uint8_t opcode)
{
    uint8_t prefix = ct_cursor_u8(code);
    if (ct_cursor_u8(code) != opcode)
        return 0;
    return prefix == PREFIX_64_BIT ? ct_cursor_u64(code) : prefix == PREFIX_32_BIT ? ct_cursor_u32(code) : 0;
}

uint64_t ct_trampoline_target(const uint8_t *memory, size_t size, size_t offset)
{
    for (size_t back = 0; back < LONGEST && back <= offset && offset < size; back++) {
        CtCursor code = ct_cursor(memory + offset - back, size - offset + back);
        skip(&code, ENDBR64);
        uint64_t target = read_move(&code, MOVE_TO_R11);
        if (target && read_move(&code, MOVE_TO_R10) && skip(&code, JUMP_TO_R11) && back < code.offset)
            return target;
    }
    return 0;
}
