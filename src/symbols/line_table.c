/* A line table is a program for a small machine, which emits a row at each change of line. Its rows come in
 * sequences, one for each piece of code. When the linker discards a piece (--gc-sections, or a duplicate of
 * an inline function), its sequence stays behind, starting at address 0. If it is longer than a few kilobytes
 * it lies over the real code of a PIE or library. libdw sorts all rows together, which mixes the two beyond
 * repair, so the program is run here, where such a sequence can be left out.
 *
 * A unit may have megabytes of rows, of which few are wanted. So only the machine's state at the start of
 * each stretch of the program is kept, and a stretch is run again when its rows are asked for. */
#include "symbols/line_table.h"

#include <dwarf.h>

enum {
    LARGEST_OPCODE = 255,
    LEB128_BITS = 7,
    STRETCH_BYTES = 512,
};

typedef struct {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    CtLineRow open; /* the last row emitted, whose end is not yet known */
    bool in_sequence;
    bool discarded;
    uint64_t lowest, highest; /* the ends of the rows so far in this stretch */
    GArray *rows;             /* or NULL */
} Machine;

/* A part of one sequence. */
typedef struct {
    CtRange range;
    size_t offset; /* in the program */
    Machine machine;
} Stretch;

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
        machine->lowest = MIN(machine->lowest, machine->open.range.start);
        machine->highest = MAX(machine->highest, machine->address);
        if (machine->rows)
            g_array_append_val(machine->rows, machine->open);
    }
    machine->in_sequence = true;
    machine->open = (CtLineRow){{machine->address, 0}, machine->file, machine->line};
}

static void start_sequence(Machine *machine)
{
    *machine = (Machine){
        .file = 1, .line = 1, .lowest = machine->lowest, .highest = machine->highest, .rows = machine->rows};
}

static void run_extended(Machine *machine, CtCursor *program)
{
    CtCursor operation = ct_cursor_part(program, ct_cursor_varint(program));
    uint8_t opcode = ct_cursor_u8(&operation);
    if (opcode == DW_LNE_end_sequence) {
        emit_row(machine);
        start_sequence(machine);
    } else if (opcode == DW_LNE_set_address) {
        bool is_64_bit = ct_cursor_left(&operation) == sizeof(uint64_t);
        machine->address = is_64_bit ? ct_cursor_u64(&operation) : ct_cursor_u32(&operation);
    }
}

static void run_standard(Machine *machine, const CtLineHeader *header, uint8_t opcode, CtCursor *program)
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

static void run_stretch(Machine *machine, const CtLineHeader *header, CtCursor *program)
{
    machine->lowest = UINT64_MAX;
    machine->highest = 0;
    for (size_t end = program->offset + STRETCH_BYTES;
         program->offset < end && ct_cursor_left(program) > 0;) {
        uint8_t opcode = ct_cursor_u8(program);
        if (opcode >= header->opcode_base) { /* it advances both address and line, and emits a row */
            int step = opcode - header->opcode_base;
            machine->address += step / header->line_range * header->instruction_size;
            machine->line += header->line_base + step % header->line_range;
            emit_row(machine);
        } else if (opcode == 0) {
            run_extended(machine, program);
            if (!machine->in_sequence && machine->highest > 0)
                return;
        } else {
            run_standard(machine, header, opcode, program);
        }
    }
}

static GArray *find_stretches(const CtLineHeader *header)
{
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(Stretch));
    Machine machine = {0};
    start_sequence(&machine);
    for (CtCursor program = header->program; ct_cursor_left(&program) > 0;) {
        Stretch stretch = {.offset = program.offset, .machine = machine};
        run_stretch(&machine, header, &program);
        stretch.range = (CtRange){machine.lowest, machine.highest - machine.lowest};
        if (machine.highest > 0)
            g_array_append_val(stretches, stretch);
    }
    ct_ranges_sort(stretches);
    return stretches;
}

CtLineTable *ct_line_table_read(const CtLineSections *sections, Dwarf_Die *unit)
{
    CtLineTable *table = g_new(CtLineTable, 1);
    *table = (CtLineTable){g_array_new(FALSE, FALSE, sizeof(CtLineFile))};
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    CtLineHeader header;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0 &&
        ct_line_header_read(sections, offset, &header)) {
        const char *compiled_in = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
        ct_line_header_files(&header, sections, compiled_in, table->files);
        table->header = header;
    }
    return table;
}

GArray *ct_line_table_rows(CtLineTable *table, CtRange wanted)
{
    table->stretches = table->stretches ?: find_stretches(&table->header);
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(CtLineRow));
    guint end = ct_ranges_rank(table->stretches, wanted.start + wanted.size);
    for (guint i = MAX(ct_ranges_rank(table->stretches, wanted.start), 1) - 1; i < end; i++) {
        const Stretch *stretch = &g_array_index(table->stretches, Stretch, i);
        Machine machine = stretch->machine;
        machine.rows = rows;
        CtCursor program = table->header.program;
        program.offset = stretch->offset;
        run_stretch(&machine, &table->header, &program);
    }
    ct_ranges_sort(rows);
    return rows;
}

void ct_line_table_free(CtLineTable *table)
{
    g_clear_pointer(&table->stretches, g_array_unref);
    g_array_unref(table->files);
    g_free(table);
}

char *ct_line_table_path(const CtLineTable *table, uint64_t file)
{
    const CtLineFile *entry =
        file < table->files->len ? &g_array_index(table->files, CtLineFile, file) : NULL;
    if (!entry || !entry->name)
        return NULL;
    return entry->folder && !g_path_is_absolute(entry->name)
               ? g_build_filename(entry->folder, entry->name, NULL)
               : g_strdup(entry->name);
}
