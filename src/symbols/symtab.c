#include "symbols/symtab.h"

#include <string.h>

#include "symbols/names.h"

bool ct_symtab_is_better(const CtSymtabEntry *a, const CtSymtabEntry *b)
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
            if (ct_symtab_is_better(&entry, last))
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
    const char *file = NULL;
    uint32_t file_index = 0;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            file = elf_strptr(holder->elf, header.sh_link, symbol.st_name);
            file_index = i;
        }
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || !is_of_kind(binary, &symbol, kind))
            continue;
        const char *name = elf_strptr(holder->elf, header.sh_link, symbol.st_name);
        /* "$x" marks a run of Arm code, and ".L" an assembler's own label. */
        if (!name || !*name || *name == '$' || g_str_has_prefix(name, ".L"))
            continue;
        CtSymtabEntry entry = {{symbol.st_value, symbol.st_size},
                               name,
                               GELF_ST_BIND(symbol.st_info),
                               GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
                               file_index};
        if (entry.binding == STB_LOCAL && file && *file)
            entry.file = file;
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

typedef struct {
    uint64_t address;
    unsigned file; /* counts the table's STT_FILE entries, each of which heads a source file's symbols */
    bool found_in_file;
} ColdPart;

static void want_parent(GHashTable *wanted, const char *name, ColdPart part)
{
    g_autofree char *parent = ct_name_cold_parent(name);
    if (!parent)
        return;
    if (!g_hash_table_contains(wanted, parent))
        g_hash_table_insert(wanted, g_strdup(parent), g_array_new(FALSE, FALSE, sizeof part));
    g_array_append_val(g_hash_table_lookup(wanted, parent), part);
}

static void offer_parent(GArray *parts, uint64_t address, unsigned file, GHashTable *parents)
{
    for (guint i = 0; parts && i < parts->len; i++) {
        ColdPart *part = &g_array_index(parts, ColdPart, i);
        if (part->found_in_file)
            continue;
        part->found_in_file = part->file == file;
        g_hash_table_insert(parents, GSIZE_TO_POINTER(part->address), GSIZE_TO_POINTER(address));
    }
}

GHashTable *ct_symtab_cold_parents(const CtBinary *holder)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(ct_binary_section(holder, ".symtab", &header), NULL);
    g_autoptr(GHashTable) wanted =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    GHashTable *parents = g_hash_table_new(NULL, NULL);
    /* The first pass finds the parts, by their parent's name, and the second the parents. */
    for (int pass = 0; pass < 2; pass++) {
        GElf_Sym symbol;
        for (unsigned i = 1, file = 0; data && gelf_getsym(data, (int)i, &symbol); i++) {
            file += GELF_ST_TYPE(symbol.st_info) == STT_FILE;
            const char *name = elf_strptr(holder->elf, header.sh_link, symbol.st_name) ?: "";
            if (pass == 0)
                want_parent(wanted, name, (ColdPart){symbol.st_value, file});
            else if (symbol.st_value)
                offer_parent(g_hash_table_lookup(wanted, name), symbol.st_value, file, parents);
        }
    }
    return parents;
}
