/* Linkers lay the PLT out in many ways (.plt, .plt.sec, .plt.got, .iplt; with and without endbr64), and the
 * order of its stubs need not be that of the relocations. What always holds is that a stub jumps through one
 * GOT slot, and that the slot's relocation names the function. So stubs are decoded, not counted. */
#include "symbols/linkage.h"

#include <string.h>

enum {
    SHORT_STUB_SIZE = 8,
    STUB_SIZE = 16,
    ARM_INSTRUCTION_SIZE = 4,
};

static CtGotSlotKind kind_of(uint64_t relocation_type)
{
    switch (relocation_type) {
    case R_X86_64_TPOFF64:
    case R_AARCH64_TLS_TPREL:
        return CT_SLOT_THREAD_OFFSET;
    case R_X86_64_DTPMOD64:
    case R_X86_64_TLSDESC:
    case R_AARCH64_TLS_DTPMOD:
    case R_AARCH64_TLSDESC:
        return CT_SLOT_THREAD_MODULE;
    default:
        return CT_SLOT_ADDRESS;
    }
}

static void add_relocations(GArray *slots, CtBinary *binary, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Scn *symbol_section = elf_getscn(binary->elf, header->sh_link);
    Elf_Data *symbols = elf_getdata(symbol_section, NULL);
    GElf_Shdr symbol_header = {0};
    gelf_getshdr(symbol_section, &symbol_header);
    GElf_Rela relocation;
    const CtSection *home = NULL;
    bool is_in_got = false;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        if (!home || !ct_range_holds(&home->range, relocation.r_offset)) {
            home = ct_binary_section_at(binary, relocation.r_offset);
            is_in_got = home && g_str_has_prefix(home->name, ".got");
        }
        if (!is_in_got)
            continue;
        CtGotSlot slot = {.range = {relocation.r_offset, sizeof(uint64_t)},
                          .kind = kind_of(GELF_R_TYPE(relocation.r_info)),
                          .target = relocation.r_addend};
        GElf_Sym symbol;
        if (GELF_R_SYM(relocation.r_info) && gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol))
            slot.symbol = elf_strptr(binary->elf, symbol_header.sh_link, symbol.st_name);
        g_array_append_val(slots, slot);
    }
}

GArray *ct_linkage_read_slots(CtBinary *binary)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(CtGotSlot));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            add_relocations(slots, binary, section, &header);
    ct_ranges_sort(slots);
    return slots;
}

static uint64_t slot_of(const CtBinary *binary, const CtRange *stub)
{
    size_t size;
    const uint8_t *code = ct_binary_bytes(binary, stub->start, &size);
    size = MIN(size, stub->size);
    uint64_t slot = 0; /* which AArch64 loads before it jumps */
    CtInstruction instruction;
    for (size_t at = 0; at < size; at += instruction.length) {
        if (!ct_instruction_decode(binary->arch, code + at, size - at, stub->start + at, &instruction))
            break;
        if (instruction.operand_kind == CT_OPERAND_DATA)
            slot = instruction.operand;
        if (instruction.flow == CT_FLOW_JUMP)
            return instruction.operand_kind == CT_OPERAND_TARGET ? 0 : slot;
    }
    return 0;
}

/* Whether the AArch64 instruction at `address` is the first of a stub: the first after a jump and its
 * padding. */
static bool starts_stub(const CtBinary *binary, uint64_t address)
{
    CtInstruction pair[2];
    for (size_t i = 0; i < G_N_ELEMENTS(pair); i++) {
        size_t size;
        const uint8_t *code = ct_binary_bytes(binary, address - i * ARM_INSTRUCTION_SIZE, &size);
        if (!code || !ct_instruction_decode(binary->arch, code, size, 0, &pair[i]))
            return true;
    }
    return !pair[0].padding && pair[0].flow != CT_FLOW_STOP &&
           (pair[1].padding || pair[1].flow != CT_FLOW_NEXT);
}

/* AArch64's stubs grow with branch protection, and the section does not say so. */
static CtRange measure_stub(const CtBinary *binary, const CtRange *section, uint64_t address)
{
    uint64_t start = address - address % ARM_INSTRUCTION_SIZE;
    uint64_t end = start + ARM_INSTRUCTION_SIZE;
    while (start > section->start && !starts_stub(binary, start))
        start -= ARM_INSTRUCTION_SIZE;
    while (ct_range_holds(section, end) && !starts_stub(binary, end))
        end += ARM_INSTRUCTION_SIZE;
    return (CtRange){start, end - start};
}

bool ct_linkage_find_stub(CtBinary *binary, uint64_t address, CtRange *stub, uint64_t *slot)
{
    const CtSection *section = ct_binary_section_at(binary, address);
    if (!section || !(g_str_has_prefix(section->name, ".plt") || strcmp(section->name, ".iplt") == 0))
        return false;
    uint64_t stated = section->entry_size ?: section->alignment;
    stub->size = stated == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
    stub->start = address - (address - section->range.start) % stub->size;
    if (binary->arch == CT_ARCH_AARCH64)
        *stub = measure_stub(binary, &section->range, address);
    *slot = slot_of(binary, stub);
    return true;
}
