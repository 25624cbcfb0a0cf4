#include "symbols/unit_index.h"

#include "base/cursor.h"

enum {
    VERSION = 2,
    PADDING = 4, /* after the header */
};

/* Only of 32-bit DWARF with 64-bit addresses. */
static void add_unit(CtCursor set, GArray *ranges)
{
    uint16_t version = ct_cursor_u16(&set);
    uint32_t unit = ct_cursor_u32(&set);
    uint8_t address_size = ct_cursor_u8(&set);
    if (version != VERSION || address_size != sizeof(uint64_t) || ct_cursor_u8(&set) != 0)
        return;
    ct_cursor_bytes(&set, PADDING);
    while (ct_cursor_left(&set) > 0) {
        uint64_t start = ct_cursor_u64(&set);
        uint64_t size = ct_cursor_u64(&set);
        /* Linkers put the code that they discard at 0. */
        if (start > 0 && size > 0)
            g_array_append_vals(ranges, &(CtIndexedRange){{start, size}, unit}, 1);
    }
}

GArray *ct_unit_index_read(const CtBinary *binary)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(CtIndexedRange));
    const Elf_Data *data = elf_getdata(ct_binary_debug_section(binary, "aranges"), NULL);
    CtCursor cursor = data && data->d_buf ? ct_cursor(data->d_buf, data->d_size) : (CtCursor){0};
    while (ct_cursor_left(&cursor) > 0)
        add_unit(ct_cursor_part(&cursor, ct_cursor_u32(&cursor)), ranges);
    ct_ranges_sort(ranges);
    return ranges;
}
