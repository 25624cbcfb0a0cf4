/* libdw gives a unit's files only after it has run the whole program and kept every row, which for a large
 * binary takes tens of megabytes. */
#include "symbols/line_header.h"

#include <dwarf.h>

enum {
    DATA16_SIZE = 16,
};

static uint64_t read_offset(CtCursor *cursor, const CtLineHeader *header)
{
    return header->is_64_bit ? ct_cursor_u64(cursor) : ct_cursor_u32(cursor);
}

static CtCursor cursor_at(const Elf_Data *section, uint64_t offset)
{
    CtCursor cursor =
        section && section->d_buf ? ct_cursor(section->d_buf, section->d_size) : ct_cursor("", 0);
    ct_cursor_bytes(&cursor, offset);
    return cursor;
}

bool ct_line_header_read(const CtLineSections *sections, uint64_t offset, CtLineHeader *header)
{
    CtCursor section = cursor_at(sections->lines, offset);
    uint64_t length = ct_cursor_u32(&section);
    header->is_64_bit = length == DWARF3_LENGTH_64_BIT;
    CtCursor table = ct_cursor_part(&section, header->is_64_bit ? ct_cursor_u64(&section) : length);
    header->version = ct_cursor_u16(&table);
    if (header->version >= 5)
        ct_cursor_u16(&table); /* the sizes of an address and a segment selector */
    CtCursor fields = ct_cursor_part(&table, read_offset(&table, header));
    header->instruction_size = ct_cursor_u8(&fields);
    if (header->version >= 4)
        ct_cursor_u8(&fields); /* operations in a VLIW instruction */
    ct_cursor_u8(&fields);     /* whether rows start statements */
    header->line_base = (int8_t)ct_cursor_u8(&fields);
    header->line_range = ct_cursor_u8(&fields);
    header->opcode_base = ct_cursor_u8(&fields);
    header->operand_counts = ct_cursor_bytes(&fields, (size_t)header->opcode_base - 1);
    header->names = fields;
    header->program = table;
    return !fields.failed && header->line_range > 0;
}

static const char *folder_at(const GArray *folders, uint64_t index)
{
    return index < folders->len ? g_array_index(folders, CtLineFile, index).name : NULL;
}

/* Before DWARF 5, each list ends with an empty name, and both count from 1. */
static void read_fixed_lists(CtCursor *names, const char *compiled_in, GArray *folders, GArray *files)
{
    g_array_append_vals(folders, &(CtLineFile){.name = compiled_in}, 1);
    for (const char *name; *(name = ct_cursor_string(names));)
        g_array_append_vals(folders, &(CtLineFile){.name = name}, 1);
    g_array_append_vals(files, &(CtLineFile){0}, 1);
    for (const char *name; *(name = ct_cursor_string(names));) {
        g_array_append_vals(files, &(CtLineFile){folder_at(folders, ct_cursor_varint(names)), name}, 1);
        ct_cursor_varint(names); /* when it was changed */
        ct_cursor_varint(names); /* its size */
    }
}

typedef struct {
    const char *text;
    uint64_t number;
} Value;

static Value string_at(const Elf_Data *section, uint64_t offset)
{
    CtCursor cursor = cursor_at(section, offset);
    const char *text = ct_cursor_string(&cursor);
    return (Value){.text = cursor.failed ? NULL : text};
}

static Value read_value(CtCursor *names, uint64_t form, const CtLineHeader *header,
                        const CtLineSections *sections)
{
    switch (form) {
    case DW_FORM_string:
        return (Value){.text = ct_cursor_string(names)};
    case DW_FORM_line_strp:
        return string_at(sections->line_strings, read_offset(names, header));
    case DW_FORM_strp:
        return string_at(sections->strings, read_offset(names, header));
    case DW_FORM_udata:
        return (Value){.number = ct_cursor_varint(names)};
    case DW_FORM_data1:
        return (Value){.number = ct_cursor_u8(names)};
    case DW_FORM_data2:
        return (Value){.number = ct_cursor_u16(names)};
    case DW_FORM_data4:
        return (Value){.number = ct_cursor_u32(names)};
    case DW_FORM_data8:
        return (Value){.number = ct_cursor_u64(names)};
    case DW_FORM_data16:
        ct_cursor_bytes(names, DATA16_SIZE);
        return (Value){0};
    case DW_FORM_block:
        ct_cursor_bytes(names, ct_cursor_varint(names));
        return (Value){0};
    default:
        names->failed = true;
        return (Value){0};
    }
}

/* From DWARF 5, a list starts with the meaning and form of each field of its entries. */
static void read_described_list(CtCursor *names, const CtLineHeader *header, const CtLineSections *sections,
                                const GArray *folders, GArray *entries)
{
    unsigned field_count = ct_cursor_u8(names);
    CtCursor first_field = *names;
    for (unsigned i = 0; i < 2 * field_count; i++)
        ct_cursor_varint(names);
    for (uint64_t left = ct_cursor_varint(names); left > 0 && field_count > 0; left--) {
        CtCursor fields = first_field;
        CtLineFile entry = {0};
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t meaning = ct_cursor_varint(&fields);
            Value value = read_value(names, ct_cursor_varint(&fields), header, sections);
            if (meaning == DW_LNCT_path)
                entry.name = value.text;
            else if (meaning == DW_LNCT_directory_index)
                entry.folder = folder_at(folders, value.number);
        }
        if (names->failed)
            return;
        g_array_append_val(entries, entry);
    }
}

void ct_line_header_files(const CtLineHeader *header, const CtLineSections *sections, const char *compiled_in,
                          GArray *files)
{
    CtCursor names = header->names;
    g_autoptr(GArray) folders = g_array_new(FALSE, FALSE, sizeof(CtLineFile));
    if (header->version < 5) {
        read_fixed_lists(&names, compiled_in, folders, files);
        return;
    }
    read_described_list(&names, header, sections, folders, folders);
    read_described_list(&names, header, sections, folders, files);
}
