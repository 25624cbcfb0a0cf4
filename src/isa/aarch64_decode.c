/* Control flow and referenced addresses, read from the bits. Few encodings matter here, so this needs no
 * library, and is right even for the instructions of extensions that no disassembler has heard of.
 *
 * No instruction has room for a whole address. `adrp` puts an address's page in a register, and a later
 * `add`, load or store supplies the rest. The whole is given as the operand of the `adrp`, which is also
 * where a compiler's assembly names it. */
#include <glib.h>

#include "base/cursor.h"
#include "isa/aarch64.h"

enum {
    WORD_BYTES = 4,
    PAGE_BYTES = 4096,
    PAGE_USE_REACH = 64, /* how many instructions after an `adrp` are searched for its use */
};

typedef struct {
    uint32_t mask;
    uint32_t value;
} Encoding;

static const Encoding nop = {0xffffffff, 0xd503201f};
static const Encoding adr = {0x9f000000, 0x10000000};
static const Encoding adrp = {0x9f000000, 0x90000000};
static const Encoding load_literal = {0x3b000000, 0x18000000};
static const Encoding add_immediate = {0xffc00000, 0x91000000};
static const Encoding access_at_offset = {0x3b000000, 0x39000000};
static const Encoding access_quadword = {0x3f800000, 0x3d800000};
static const Encoding integer_immediate = {0x1c000000, 0x10000000};
static const Encoding integer_register = {0x0e000000, 0x0a000000};
static const Encoding integer_load = {0x3e400000, 0x38400000};

typedef struct {
    Encoding encoding;
    CtFlow flow;
    uint8_t offset_high, offset_low; /* the bits that give the target, in words; 0 if there is none */
} Transfer;

static const Transfer transfers[] = {
    {{0xfc000000, 0x14000000}, CT_FLOW_JUMP, 25, 0},   /* b */
    {{0xfc000000, 0x94000000}, CT_FLOW_CALL, 25, 0},   /* bl */
    {{0xff000000, 0x54000000}, CT_FLOW_BRANCH, 23, 5}, /* b.cond */
    {{0x7e000000, 0x34000000}, CT_FLOW_BRANCH, 23, 5}, /* cbz, cbnz */
    {{0x7e000000, 0x36000000}, CT_FLOW_BRANCH, 18, 5}, /* tbz, tbnz */
    {{0xfeff0000, 0xd61f0000}, CT_FLOW_JUMP},          /* br, with or without authentication */
    {{0xfeff0000, 0xd63f0000}, CT_FLOW_CALL},          /* blr */
    {{0xffff0000, 0xd65f0000}, CT_FLOW_RETURN},        /* ret */
    {{0xffff0000, 0xd69f0000}, CT_FLOW_RETURN},        /* eret */
    {{0xffe0001f, 0xd4200000}, CT_FLOW_STOP},          /* brk */
    {{0xffe0001f, 0xd4400000}, CT_FLOW_STOP},          /* hlt */
    {{0xffff0000, 0x00000000}, CT_FLOW_STOP},          /* udf */
};

static bool is(uint32_t word, Encoding encoding)
{
    return (word & encoding.mask) == encoding.value;
}

static int64_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
    int64_t sign = INT64_C(1) << (high - low);
    return (ct_aarch64_bits(word, high, low) ^ sign) - sign;
}

bool ct_aarch64_word(const uint8_t *code, size_t size, uint32_t *word)
{
    CtCursor cursor = ct_cursor(code, size);
    *word = ct_cursor_u32(&cursor);
    return !cursor.failed;
}

static const Transfer *transfer_of(uint32_t word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(transfers); i++)
        if (is(word, transfers[i].encoding))
            return &transfers[i];
    return NULL;
}

/* The rest of the address whose page `code` begins by putting in the register `base`. */
static bool find_page_offset(const uint8_t *code, size_t size, uint32_t base, uint64_t *offset)
{
    uint32_t word;
    for (size_t at = WORD_BYTES; at <= (size_t)PAGE_USE_REACH * WORD_BYTES && at < size; at += WORD_BYTES) {
        if (!ct_aarch64_word(code + at, size - at, &word))
            break;
        if (ct_aarch64_bits(word, 9, 5) == base && (is(word, add_immediate) || is(word, access_at_offset))) {
            unsigned scale = is(word, add_immediate)     ? 1
                             : is(word, access_quadword) ? 16
                                                         : 1U << ct_aarch64_bits(word, 31, 30);
            *offset = (uint64_t)ct_aarch64_bits(word, 21, 10) * scale;
            return true;
        }
        const Transfer *transfer = transfer_of(word);
        bool leaves = transfer && transfer->flow != CT_FLOW_BRANCH && transfer->flow != CT_FLOW_CALL;
        bool writes = is(word, integer_immediate) || is(word, integer_register) || is(word, integer_load);
        if (leaves || (writes && ct_aarch64_bits(word, 4, 0) == base))
            break;
    }
    return false;
}

static void find_data(const uint8_t *code, size_t size, uint32_t word, CtInstruction *instruction)
{
    int64_t words = signed_bits(word, 23, 5);
    int64_t distance = words * WORD_BYTES + ct_aarch64_bits(word, 30, 29);
    if (is(word, adrp)) {
        uint64_t offset = 0;
        bool is_whole = find_page_offset(code, size, ct_aarch64_bits(word, 4, 0), &offset);
        instruction->operand_kind = is_whole ? CT_OPERAND_DATA : CT_OPERAND_PAGE;
        instruction->operand = (instruction->address / PAGE_BYTES + distance) * PAGE_BYTES + offset;
    } else if (is(word, adr) || is(word, load_literal)) {
        instruction->operand_kind = CT_OPERAND_DATA;
        instruction->operand = instruction->address + (is(word, adr) ? distance : words * WORD_BYTES);
    }
}

bool ct_aarch64_decode(const uint8_t *code, size_t size, uint64_t address, CtInstruction *instruction)
{
    uint32_t word;
    if (!ct_aarch64_word(code, size, &word))
        return false;
    const Transfer *transfer = transfer_of(word);
    *instruction = (CtInstruction){
        .address = address,
        .length = WORD_BYTES,
        .flow = transfer ? transfer->flow : CT_FLOW_NEXT,
        .padding = is(word, nop) || word == 0,
    };
    if (!transfer) {
        find_data(code, size, word, instruction);
    } else if (transfer->offset_high) {
        instruction->operand_kind = CT_OPERAND_TARGET;
        instruction->operand =
            address + signed_bits(word, transfer->offset_high, transfer->offset_low) * WORD_BYTES;
    }
    return true;
}
