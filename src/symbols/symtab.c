#include "symbols/symtab.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The kernel gives no sizes. A longer gap than this lies between modules, not inside a function. */
    KERNEL_FUNCTION_LIMIT = 1 << 18,
};

/* Which of two names for one address is better: `malloc` over `__libc_malloc`, `exp` over `expf64`. */
static bool is_better(const CtSymtabEntry *a, const CtSymtabEntry *b)
{
    if ((a->range.size > 0) != (b->range.size > 0))
        return a->range.size > 0;
    bool local = a->binding == STB_LOCAL;
    if (local != (b->binding == STB_LOCAL))
        return !local;
    bool internal = g_str_has_prefix(a->name, "__GI_"); /* glibc's name for calls within itself */
    if (internal != g_str_has_prefix(b->name, "__GI_"))
        return !internal;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if (a->binding != b->binding)
        return a->binding == STB_GLOBAL;
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    if (a_length != b_length)
        return local ? a_length > b_length : a_length < b_length;
    return strcmp(a->name, b->name) < 0;
}

/* Sorts, and drops aliases and the labels inside other symbols. */
static void settle(GArray *symtab)
{
    ct_ranges_sort(symtab);
    CtSymtabEntry *entries = (CtSymtabEntry *)symtab->data;
    guint kept = 0;
    for (guint i = 0; i < symtab->len; i++) {
        CtSymtabEntry entry = entries[i];
        CtSymtabEntry *last = kept > 0 ? &entries[kept - 1] : NULL;
        if (last && last->range.start == entry.range.start) {
            if (is_better(&entry, last))
                *last = entry;
        } else if (!last || !ct_range_holds(&last->range, entry.range.start + MAX(entry.range.size, 1) - 1)) {
            entries[kept++] = entry;
        }
    }
    g_array_set_size(symtab, kept);
}

static bool is_of_kind(CtBinary *binary, const GElf_Sym *symbol, CtSymtabKind kind)
{
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return kind == CT_SYMTAB_CODE;
    case STT_OBJECT:
        return kind == CT_SYMTAB_DATA;
    case STT_TLS:
        return kind == CT_SYMTAB_THREAD_LOCAL;
    case STT_NOTYPE: { /* a label in assembly source */
        const CtSection *section = ct_binary_section_at(binary, symbol->st_value);
        return section && kind == (section->executable ? CT_SYMTAB_CODE : CT_SYMTAB_DATA);
    }
    default:
        return false;
    }
}

static void add_section(GArray *symtab, CtBinary *binary, const CtBinary *holder, const char *section,
                        CtSymtabKind kind)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(ct_binary_section(holder, section, &header), NULL);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || !is_of_kind(binary, &symbol, kind))
            continue;
        const char *name = elf_strptr(holder->elf, header.sh_link, symbol.st_name);
        /* "$x" marks a run of Arm code, and ".L" an assembler's own label. */
        if (!name || !*name || *name == '$' || g_str_has_prefix(name, ".L"))
            continue;
        CtSymtabEntry entry = {{symbol.st_value, symbol.st_size}, name, GELF_ST_BIND(symbol.st_info)};
        g_array_append_val(symtab, entry);
    }
}

GArray *ct_symtab_from_elf(CtBinary *binary, const CtBinary *debug, CtSymtabKind kind)
{
    GArray *symtab = g_array_new(FALSE, FALSE, sizeof(CtSymtabEntry));
    add_section(symtab, binary, binary, ".dynsym", kind);
    add_section(symtab, binary, binary, ".symtab", kind);
    if (debug)
        add_section(symtab, binary, debug, ".symtab", kind);
    settle(symtab);
    return symtab;
}

uint64_t ct_symtab_address_of(const CtBinary *holder, const char *name, uint64_t neighbour)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(ct_binary_section(holder, ".symtab", &header), NULL);
    uint64_t anywhere = 0, in_file = 0;
    bool is_neighbours_file = false;
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            in_file = 0;
            is_neighbours_file = false;
        } else if (symbol.st_value == neighbour) {
            is_neighbours_file = true;
        } else if (g_strcmp0(elf_strptr(holder->elf, header.sh_link, symbol.st_name), name) == 0) {
            anywhere = in_file = symbol.st_value;
        }
        if (is_neighbours_file && in_file)
            return in_file;
    }
    return anywhere;
}

/* "ffffffff81000000 T name\t[module]" */
static bool parse_kernel_symbol(char *line, CtSymtabEntry *entry)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
        return false;
    char *name = rest + 3;
    *strchrnul(name, '\t') = '\0';
    *entry = (CtSymtabEntry){{address, 0}, name, rest[1] == 'T' ? STB_GLOBAL : STB_LOCAL};
    return true;
}

GArray *ct_symtab_from_kallsyms(char *text)
{
    GArray *symtab = g_array_new(FALSE, FALSE, sizeof(CtSymtabEntry));
    for (char *end; (end = strchr(text, '\n')); text = end + 1) {
        *end = '\0';
        CtSymtabEntry entry;
        if (parse_kernel_symbol(text, &entry))
            g_array_append_val(symtab, entry);
    }
    settle(symtab);
    CtSymtabEntry *entries = (CtSymtabEntry *)symtab->data;
    for (guint i = 0; i < symtab->len; i++) {
        uint64_t next = i + 1 < symtab->len ? entries[i + 1].range.start : UINT64_MAX;
        entries[i].range.size = MIN(next - entries[i].range.start, KERNEL_FUNCTION_LIMIT);
    }
    return symtab;
}
