#include "exact/runtime/cache/file_symbols.h"

#include <sys/mman.h>

typedef struct {
    const char *bytes;
    uint64_t size;
    const Elf64_Shdr *sections;
    unsigned section_count;
} File;

static bool holds(const File *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

static bool find_sections(File *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->bytes;
    if (!holds(file, 0, sizeof *header) || !ct_after_prefix(file->bytes, ELFMAG) ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_shentsize != sizeof(Elf64_Shdr) ||
        !holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return false;
    file->sections = (const Elf64_Shdr *)(file->bytes + header->e_shoff);
    file->section_count = header->e_shnum;
    return true;
}

static const Elf64_Shdr *find_table(const File *file, uint32_t type)
{
    for (const Elf64_Shdr *table = file->sections; table < file->sections + file->section_count; table++)
        if (table->sh_type == type && table->sh_link < file->section_count &&
            holds(file, table->sh_offset, table->sh_size))
            return table;
    return NULL;
}

static void visit_table(const File *file, const Elf64_Shdr *table, CtSymbolVisitor *visit, void *data)
{
    const Elf64_Shdr *strings = &file->sections[table->sh_link];
    if (!holds(file, strings->sh_offset, strings->sh_size) || strings->sh_size == 0 ||
        file->bytes[strings->sh_offset + strings->sh_size - 1] != '\0')
        return;
    const Elf64_Sym *symbol = (const Elf64_Sym *)(file->bytes + table->sh_offset);
    for (const Elf64_Sym *end = symbol + table->sh_size / sizeof *symbol; symbol < end; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= file->section_count ||
            symbol->st_name >= strings->sh_size)
            continue;
        const Elf64_Shdr *section = &file->sections[symbol->st_shndx];
        visit(file->bytes + strings->sh_offset + symbol->st_name, symbol,
              symbol->st_value - section->sh_addr + section->sh_offset, data);
    }
}

void ct_file_symbols_each(int descriptor, uint64_t size, CtSymbolVisitor *visit, void *data)
{
    long mapped = CT_SYSCALL(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (ct_failed(mapped))
        return;
    File file = {(const char *)mapped, size};
    const Elf64_Shdr *table = NULL;
    if (find_sections(&file))
        table = find_table(&file, SHT_SYMTAB) ?: find_table(&file, SHT_DYNSYM);
    if (table)
        visit_table(&file, table, visit, data);
    CT_SYSCALL(SYS_munmap, mapped, size);
}
