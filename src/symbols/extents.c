/* .eh_frame is a run of entries. Each FDE covers one function, or one part of a split function, and starts
 * with its address and size. How those two are encoded is told by the CIE that the FDE points to. */
#include "symbols/extents.h"

#include <dwarf.h>

#include "base/cursor.h"

enum {
    FORMAT_MASK = 0x0f,
    RELATIVE_TO_MASK = 0x70,
};

static uint64_t read_encoded(CtCursor *cursor, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_udata4:
        return ct_cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (int32_t)ct_cursor_u32(cursor);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return ct_cursor_u64(cursor);
    default: /* no toolchain uses the others for code addresses */
        cursor->failed = true;
        return 0;
    }
}

/* Each letter of the augmentation string announces a field of the augmentation data. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    CtCursor data = ct_cursor(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return ct_cursor_u8(&data);
        if (*letter == 'L')
            ct_cursor_u8(&data);
        else if (*letter == 'P')
            read_encoded(&data, ct_cursor_u8(&data));
    }
    return DW_EH_PE_absptr;
}

GArray *ct_extents_read(const CtBinary *binary)
{
    GArray *extents = g_array_new(FALSE, FALSE, sizeof(CtRange));
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(ct_binary_section(binary, ".eh_frame", &header), NULL);
    if (!data)
        return extents;
    const unsigned char *ident = (const unsigned char *)elf_getident(binary->elf, NULL);
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off next, unused, known_cie = DW_CIE_ID_64;
    uint8_t encoding = 0; /* of that CIE */
    for (Dwarf_Off offset = 0; dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0; offset = next) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != known_cie) {
            if (dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused, &common) != 0 ||
                !dwarf_cfi_cie_p(&common))
                continue;
            known_cie = entry.fde.CIE_pointer;
            encoding = address_encoding(&common.cie);
        }
        CtCursor cursor = ct_cursor(entry.fde.start, entry.fde.end - entry.fde.start);
        CtRange extent = {.start = read_encoded(&cursor, encoding)};
        extent.size = read_encoded(&cursor, encoding);
        if ((encoding & RELATIVE_TO_MASK) == DW_EH_PE_pcrel)
            extent.start += header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf);
        if (!cursor.failed && extent.size > 0)
            g_array_append_val(extents, extent);
    }
    ct_ranges_sort(extents);
    return extents;
}
