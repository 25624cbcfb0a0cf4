/* A split unit has no relocations, so it gives each address as an index into a table in the binary. */
#include <dwarf.h>

#include "symbols/split_dwarf.h"

enum {
    LIST_HEADER_SIZE = 12, /* of a contribution to .debug_rnglists */
    LIST_HEADER_SIZE_64 = 20,
};

typedef struct {
    const CtSplitUnit *unit;
    uint8_t address_size, offset_size;
    uint64_t base;
    GArray *ranges;
} Reader;

static uint64_t read_sized(CtCursor *cursor, uint8_t size)
{
    return size == sizeof(uint64_t) ? ct_cursor_u64(cursor) : ct_cursor_u32(cursor);
}

uint64_t ct_die_section_offset(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    uint8_t size;
    if (!dwarf_attr(die, attribute, &value) || value.form != DW_FORM_sec_offset ||
        dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size) != 0)
        return 0;
    CtCursor bytes = ct_cursor(value.valp, size);
    return read_sized(&bytes, size);
}

static uint64_t address_at(const Reader *reader, uint64_t index)
{
    CtCursor entry = ct_cursor_from(reader->unit->addresses, index * reader->address_size);
    return read_sized(&entry, reader->address_size);
}

/* False at the end of the list. */
static bool read_entry(Reader *reader, CtCursor *list)
{
    uint8_t kind = ct_cursor_u8(list);
    uint64_t start, end;
    switch (kind) {
    case DW_RLE_base_addressx:
        reader->base = address_at(reader, ct_cursor_varint(list));
        return true;
    case DW_RLE_startx_endx:
        start = address_at(reader, ct_cursor_varint(list));
        end = address_at(reader, ct_cursor_varint(list));
        break;
    case DW_RLE_startx_length:
        start = address_at(reader, ct_cursor_varint(list));
        end = start + ct_cursor_varint(list);
        break;
    case DW_RLE_offset_pair:
        start = reader->base + ct_cursor_varint(list);
        end = reader->base + ct_cursor_varint(list);
        break;
    default: /* the other kinds need relocations */
        return false;
    }
    if (!list->failed)
        ct_ranges_add(reader->ranges, start, end);
    return true;
}

/* The same before DWARF 5. */
static bool read_pair(Reader *reader, CtCursor *list)
{
    uint64_t start = read_sized(list, reader->address_size), end = read_sized(list, reader->address_size);
    if (start == (reader->address_size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX))
        reader->base = end;
    else
        ct_ranges_add(reader->ranges, reader->base + start, reader->base + end);
    return start || end;
}

static CtCursor find_list(const Reader *reader, Dwarf_Die *die, Dwarf_Attribute *attribute)
{
    Dwarf_Word index;
    if (attribute->form != DW_FORM_rnglistx || dwarf_formudata(attribute, &index) != 0)
        return ct_cursor_from(reader->unit->range_lists, ct_die_section_offset(die, DW_AT_ranges));
    bool is_64_bit = reader->offset_size == sizeof(uint64_t);
    CtCursor table =
        ct_cursor_from(reader->unit->range_lists, is_64_bit ? LIST_HEADER_SIZE_64 : LIST_HEADER_SIZE);
    CtCursor offset = ct_cursor_from(table, index * reader->offset_size);
    return ct_cursor_from(table, read_sized(&offset, reader->offset_size));
}

void ct_split_unit_add_ranges(const CtSplitUnit *unit, Dwarf_Die *die, GArray *ranges)
{
    Reader reader = {.unit = unit, .ranges = ranges};
    Dwarf_Half version;
    Dwarf_Attribute attribute;
    Dwarf_Word index, size;
    if (dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, &reader.address_size, &reader.offset_size) !=
        0)
        return;
    if (dwarf_attr(die, DW_AT_ranges, &attribute)) {
        Dwarf_Die skeleton = unit->skeleton;
        dwarf_lowpc(&skeleton, &reader.base);
        CtCursor list = find_list(&reader, die, &attribute);
        while (version >= 5 ? read_entry(&reader, &list) : read_pair(&reader, &list))
            continue;
    } else if (dwarf_formudata(dwarf_attr(die, DW_AT_low_pc, &attribute), &index) == 0 &&
               dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &attribute), &size) == 0) {
        ct_ranges_add(ranges, address_at(&reader, index), address_at(&reader, index) + size);
    }
}
