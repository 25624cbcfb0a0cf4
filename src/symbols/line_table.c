/* A line table is a program for a small machine, which emits a row at each change of line. Its rows come in
 * sequences, one for each piece of code. When the linker discards a piece (--gc-sections, or a duplicate of
 * an inline function), its sequence stays behind, starting at address 0. If it is longer than a few kilobytes
 * it lies over the real code of a PIE or library. libdw sorts all rows together, which mixes the two beyond
 * repair, so the program is run here, where such a sequence can be left out. */
#include "symbols/line_table.h"

#include <dwarf.h>

#include "base/cursor.h"

enum {
    LARGEST_OPCODE = 255,
    LEB128_BITS = 7,
};

typedef struct {
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
} Header;

typedef struct {
    GArray *rows;
    uint64_t address;
    uint32_t file;
    uint32_t line;
    CtLineRow open; /* the last row emitted, whose end is not yet known */
    bool in_sequence;
    bool discarded;
} Machine;

/* Leaves `cursor` covering the program alone. */
static bool read_header(CtCursor *cursor, Header *header)
{
    uint64_t length = ct_cursor_u32(cursor);
    bool is_64_bit = length == DWARF3_LENGTH_64_BIT;
    if (is_64_bit)
        length = ct_cursor_u64(cursor);
    const void *table = ct_cursor_bytes(cursor, length);
    *cursor = ct_cursor(table, table ? length : 0);
    uint16_t version = ct_cursor_u16(cursor);
    if (version >= 5)
        ct_cursor_u16(cursor); /* the sizes of an address and a segment selector */
    uint64_t header_length = is_64_bit ? ct_cursor_u64(cursor) : ct_cursor_u32(cursor);
    CtCursor fields = *cursor;
    ct_cursor_bytes(cursor, header_length);
    header->instruction_size = ct_cursor_u8(&fields);
    if (version >= 4)
        ct_cursor_u8(&fields); /* operations in a VLIW instruction */
    ct_cursor_u8(&fields);     /* whether rows start statements */
    header->line_base = (int8_t)ct_cursor_u8(&fields);
    header->line_range = ct_cursor_u8(&fields);
    header->opcode_base = ct_cursor_u8(&fields);
    header->operand_counts = ct_cursor_bytes(&fields, (size_t)header->opcode_base - 1);
    return !cursor->failed && !fields.failed && header->line_range > 0;
}

static uint64_t read_signed_varint(CtCursor *cursor)
{
    size_t start = cursor->offset;
    uint64_t value = ct_cursor_varint(cursor);
    size_t bits = LEB128_BITS * (cursor->offset - start);
    return bits > 0 && bits < 64 && (value >> (bits - 1) & 1) ? value | UINT64_MAX << bits : value;
}

/* Of several rows at one address, the last describes the instruction. */
static void emit_row(Machine *machine)
{
    if (!machine->in_sequence) {
        machine->discarded = machine->address == 0;
    } else if (!machine->discarded && machine->address > machine->open.range.start) {
        machine->open.range.size = machine->address - machine->open.range.start;
        g_array_append_val(machine->rows, machine->open);
    }
    machine->in_sequence = true;
    machine->open = (CtLineRow){{machine->address, 0}, machine->file, machine->line};
}

static void start_sequence(Machine *machine)
{
    *machine = (Machine){.rows = machine->rows, .file = 1, .line = 1};
}

static void run_extended(Machine *machine, CtCursor *program)
{
    uint64_t length = ct_cursor_varint(program);
    const void *bytes = ct_cursor_bytes(program, length);
    CtCursor operation = ct_cursor(bytes, bytes ? length : 0);
    uint8_t opcode = ct_cursor_u8(&operation);
    if (opcode == DW_LNE_end_sequence) {
        emit_row(machine);
        start_sequence(machine);
    } else if (opcode == DW_LNE_set_address) {
        bool is_64_bit = ct_cursor_left(&operation) == sizeof(uint64_t);
        machine->address = is_64_bit ? ct_cursor_u64(&operation) : ct_cursor_u32(&operation);
    }
}

static void run_standard(Machine *machine, const Header *header, uint8_t opcode, CtCursor *program)
{
    switch (opcode) {
    case DW_LNS_copy:
        emit_row(machine);
        break;
    case DW_LNS_advance_pc:
        machine->address += ct_cursor_varint(program) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        machine->line += read_signed_varint(program);
        break;
    case DW_LNS_set_file:
        machine->file = ct_cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        machine->address +=
            (LARGEST_OPCODE - header->opcode_base) / header->line_range * header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += ct_cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            ct_cursor_varint(program);
    }
}

GArray *ct_line_table_read(const Elf_Data *section, uint64_t offset)
{
    Machine machine = {.rows = g_array_new(FALSE, FALSE, sizeof(CtLineRow))};
    CtCursor program = ct_cursor(section->d_buf, section->d_size);
    ct_cursor_bytes(&program, offset);
    Header header;
    if (!read_header(&program, &header))
        return machine.rows;
    start_sequence(&machine);
    while (ct_cursor_left(&program) > 0) {
        uint8_t opcode = ct_cursor_u8(&program);
        if (opcode >=
            header.opcode_base) { /* one byte that advances both address and line, and emits a row */
            int step = opcode - header.opcode_base;
            machine.address += step / header.line_range * header.instruction_size;
            machine.line += header.line_base + step % header.line_range;
            emit_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine, &program);
        } else {
            run_standard(&machine, &header, opcode, &program);
        }
    }
    ct_ranges_sort(machine.rows);
    return machine.rows;
}
