#include "symbols/unwind_references.h"

#include <gelf.h>

#include "base/cursor.h"
#include "symbols/linkage.h"

enum {
    MAX_CODE_BYTES = 128 << 20,
    ADRP_PAGE_BYTES = 4096,
};

typedef struct {
    CtImage *image;
    GArray *found;
    GArray *slots; /* CtSlot */
    uint64_t code_start;
    uint64_t code_end;
    bool is_fixed; /* not position-independent, so an instruction may hold an address as a constant */
} Scan;

static void add(Scan *scan, CtCodeReferenceKind kind, uint64_t target, uint64_t source)
{
    if (target >= scan->code_start && target < scan->code_end)
        g_array_append_val(scan->found, ((CtCodeReference){{target}, source, kind}));
}

static void add_constants(Scan *scan, const uint8_t *code, size_t length, uint64_t source)
{
    for (size_t offset = 1; offset + sizeof(uint32_t) <= length; offset++) {
        CtCursor cursor = ct_cursor(code + offset, length - offset);
        add(scan, CT_REFERENCE_TAKEN, ct_cursor_u32(&cursor), source);
    }
}

/* Any instruction in the page may be the one whose address is taken. */
static void add_page(Scan *scan, const CtInstruction *instruction)
{
    bool is_code =
        instruction->operand < scan->code_end && instruction->operand + ADRP_PAGE_BYTES > scan->code_start;
    for (size_t offset = 0; is_code && offset < ADRP_PAGE_BYTES; offset += instruction->length)
        add(scan, CT_REFERENCE_STORED, instruction->operand + offset, 0);
}

/* Loading an address from the GOT takes it too, as AArch64's _start does with `main`. */
static void add_taken(Scan *scan, uint64_t address, uint64_t source)
{
    const CtSlot *slot = ct_ranges_find(scan->slots, address);
    add(scan, CT_REFERENCE_TAKEN, slot && !slot->symbol ? slot->target : address, source);
}

static void add_instruction(Scan *scan, const CtInstruction *instruction, const uint8_t *code)
{
    uint64_t source = instruction->address + instruction->length - 1;
    bool calls = instruction->flow == CT_FLOW_CALL;
    if (instruction->operand_kind == CT_OPERAND_TARGET)
        add(scan, calls ? CT_REFERENCE_CALL : CT_REFERENCE_JUMP, instruction->operand, source);
    else if (calls)
        g_array_append_val(scan->found, ((CtCodeReference){{CT_UNKNOWN_TARGET}, source, CT_REFERENCE_CALL}));
    else if (instruction->operand_kind == CT_OPERAND_DATA)
        add_taken(scan, instruction->operand, source);
    else if (instruction->operand_kind == CT_OPERAND_PAGE)
        add_page(scan, instruction);
    if (scan->is_fixed && instruction->flow == CT_FLOW_NEXT)
        add_constants(scan, code, instruction->length, source);
}

static void scan_code(Scan *scan, uint64_t address, const uint8_t *code, size_t size)
{
    CtArch arch = ct_image_arch(scan->image);
    for (size_t offset = 0; offset < size;) {
        CtInstruction instruction;
        if (ct_instruction_decode(arch, code + offset, size - offset, address + offset, &instruction)) {
            add_instruction(scan, &instruction, code + offset);
            offset += instruction.length;
        } else {
            offset++;
        }
    }
}

static void scan_data(Scan *scan, uint64_t address, const uint8_t *data, size_t size)
{
    CtCursor cursor = ct_cursor(data, size);
    ct_cursor_bytes(&cursor, -address % sizeof(uint64_t));
    while (ct_cursor_left(&cursor) >= sizeof(uint64_t))
        add(scan, CT_REFERENCE_STORED, ct_cursor_u64(&cursor), 0);
}

/* The headers of the sections that are loaded from the file. */
static GArray *loaded_sections(Elf *elf)
{
    GArray *sections = g_array_new(false, false, sizeof(GElf_Shdr));
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) && header.sh_type != SHT_NOBITS)
            g_array_append_val(sections, header);
    }
    return sections;
}

GArray *ct_code_references_find(CtImage *image)
{
    Elf *elf = ct_image_elf(image);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return NULL;
    g_autoptr(GArray) sections = loaded_sections(elf);
    Scan scan = {.image = image, .code_start = UINT64_MAX, .is_fixed = header.e_type == ET_EXEC};
    for (size_t i = 0; i < sections->len; i++) {
        const GElf_Shdr *section = &g_array_index(sections, GElf_Shdr, i);
        if (section->sh_flags & SHF_EXECINSTR) {
            scan.code_start = MIN(scan.code_start, section->sh_addr);
            scan.code_end = MAX(scan.code_end, section->sh_addr + section->sh_size);
        }
    }
    if (scan.code_end <= scan.code_start || scan.code_end - scan.code_start > MAX_CODE_BYTES)
        return NULL;

    g_autoptr(GArray) slots = ct_linkage_read_slots(ct_image_binary(image));
    scan.slots = slots;
    scan.found = g_array_new(false, false, sizeof(CtCodeReference));
    add(&scan, CT_REFERENCE_STORED, header.e_entry, 0);
    for (size_t i = 0; i < sections->len; i++) {
        const GElf_Shdr *section = &g_array_index(sections, GElf_Shdr, i);
        size_t size;
        const uint8_t *bytes = ct_image_bytes(image, section->sh_addr, &size);
        if (bytes && (section->sh_flags & SHF_EXECINSTR))
            scan_code(&scan, section->sh_addr, bytes, MIN(size, section->sh_size));
        else if (bytes)
            scan_data(&scan, section->sh_addr, bytes, MIN(size, section->sh_size));
    }
    ct_ranges_sort(scan.found);
    return scan.found;
}
