/* DWARF is a tree with no links to parents and no index by address that every compiler writes (clang leaves
 * out .debug_aranges). So where that fails, the units' own ranges are gathered once. A unit is walked when it
 * is first hit, noting where its functions lie and which scope each was declared in. */
#include "symbols/units.h"

#include <dwarf.h>

#include "symbols/ranges.h"
#include "symbols/unit_index.h"

typedef struct {
    CtRange range;
    Dwarf_Die die;
} Extent;

struct CtUnits {
    GArray *index;           /* CtIndexedRange */
    GArray *extents;         /* Extent of each unit; NULL until the index fails */
    GHashTable *functions;   /* for each unit walked, by its Dwarf_CU: an array of Extent */
    GHashTable *scopes;      /* from an entry's address to the Dwarf_Die of the named scope round it */
    GHashTable *line_tables; /* by Dwarf_CU */
    CtLineSections line_sections;
    Dwarf *dwarf;
    CtSplitDwarf *split_dwarf;
};

GArray *ct_units_ranges(CtUnits *units, Dwarf_Die *die)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(CtRange));
    const CtSplitUnit *split = ct_split_dwarf_holding(units->split_dwarf, die->cu);
    if (split) {
        ct_split_unit_add_ranges(split, die, ranges);
        return ranges;
    }
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        ct_ranges_add(ranges, start, end);
    return ranges;
}

static void add_extents(CtUnits *units, GArray *extents, Dwarf_Die *die)
{
    g_autoptr(GArray) ranges = ct_units_ranges(units, die);
    for (guint i = 0; i < ranges->len; i++) {
        Extent extent = {g_array_index(ranges, CtRange, i), *die};
        /* Linkers put the code that they discard at 0. */
        if (extent.range.start > 0)
            g_array_append_val(extents, extent);
    }
}

CtUnits *ct_units_new(const CtBinary *binary, Dwarf *dwarf, const CtSplitSearch *search)
{
    CtUnits *units = g_new(CtUnits, 1);
    units->dwarf = dwarf;
    units->split_dwarf = ct_split_dwarf_new(binary, search);
    units->index = ct_unit_index_read(binary);
    units->extents = NULL;
    units->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    units->scopes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    units->line_tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ct_line_table_free);
    units->line_sections = (CtLineSections){elf_getdata(ct_binary_debug_section(binary, "line"), NULL),
                                            elf_getdata(ct_binary_debug_section(binary, "line_str"), NULL),
                                            elf_getdata(ct_binary_debug_section(binary, "str"), NULL)};
    return units;
}

void ct_units_free(CtUnits *units)
{
    g_array_unref(units->index);
    g_clear_pointer(&units->extents, g_array_unref);
    g_hash_table_unref(units->functions);
    g_hash_table_unref(units->scopes);
    g_hash_table_unref(units->line_tables);
    ct_split_dwarf_free(units->split_dwarf);
    g_free(units);
}

const char *ct_units_problem(const CtUnits *units)
{
    return ct_split_dwarf_problem(units->split_dwarf);
}

static bool find_extent(GArray *extents, uint64_t address, Dwarf_Die *die)
{
    const Extent *extent = ct_ranges_find(extents, address);
    if (extent)
        *die = extent->die;
    return extent != NULL;
}

static bool find_indexed(CtUnits *units, uint64_t address, Dwarf_Die *unit)
{
    const CtIndexedRange *found = ct_ranges_find(units->index, address);
    Dwarf_Off next;
    size_t header_size;
    return found && dwarf_nextcu(units->dwarf, found->unit, &next, &header_size, NULL, NULL, NULL) == 0 &&
           dwarf_offdie(units->dwarf, found->unit + header_size, unit) && dwarf_haspc(unit, address) > 0;
}

/* For the C library's thousands of units this takes 4 MB. */
static GArray *all_extents(CtUnits *units)
{
    if (units->extents)
        return units->extents;
    units->extents = g_array_new(FALSE, FALSE, sizeof(Extent));
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(units->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_extents(units, units->extents, &die);
    ct_ranges_sort(units->extents);
    return units->extents;
}

bool ct_units_find(CtUnits *units, uint64_t address, Dwarf_Die *unit)
{
    return find_indexed(units, address, unit) || find_extent(all_extents(units), address, unit);
}

CtLineTable *ct_units_line_table(CtUnits *units, Dwarf_Die *unit)
{
    CtLineTable *table = g_hash_table_lookup(units->line_tables, unit->cu);
    if (!table) {
        table = ct_line_table_read(&units->line_sections, unit);
        g_hash_table_insert(units->line_tables, unit->cu, table);
    }
    return table;
}

/* Most of the entries of C are the members of its types, which hold no functions. */
static bool is_scope(int tag, bool is_c)
{
    if (is_c)
        return tag == DW_TAG_subprogram;
    return tag == DW_TAG_subprogram || tag == DW_TAG_module || tag == DW_TAG_namespace ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void walk(CtUnits *units, GArray *functions, Dwarf_Die *parent, Dwarf_Die *scope, bool is_c,
                 unsigned depth)
{
    Dwarf_Die die;
    if (depth > CT_NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_extents(units, functions, &die);
        if (is_scope(tag, is_c)) {
            if (scope)
                g_hash_table_insert(units->scopes, die.addr, g_memdup2(scope, sizeof *scope));
            walk(units, functions, &die, &die, is_c, depth + 1);
        } else if (tag == DW_TAG_lexical_block) {
            walk(units, functions, &die, scope, is_c, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static GArray *functions_of(CtUnits *units, Dwarf_Die *member)
{
    GArray *functions = g_hash_table_lookup(units->functions, member->cu);
    if (functions)
        return functions;
    functions = g_array_new(FALSE, FALSE, sizeof(Extent));
    g_hash_table_insert(units->functions, member->cu, functions);
    Dwarf_Die unit;
    if (dwarf_diecu(member, &unit, NULL, NULL))
        walk(units, functions, &unit, NULL, ct_die_is_c(&unit), 0);
    ct_ranges_sort(functions);
    return functions;
}

/* The unit with the entries: itself, unless it is the skeleton that -gsplit-dwarf left. */
static Dwarf_Die entries_of(CtUnits *units, Dwarf_Die *unit, bool is_needed)
{
    const CtSplitUnit *split = ct_split_dwarf_open(units->split_dwarf, unit, is_needed);
    return split ? split->root : *unit;
}

bool ct_units_find_function(CtUnits *units, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die root = entries_of(units, unit, true);
    return find_extent(functions_of(units, &root), address, function);
}

Dwarf_Die *ct_units_scope(CtUnits *units, Dwarf_Die *die)
{
    Dwarf_Die declaration = ct_die_declaration(die);
    functions_of(units, &declaration);
    return g_hash_table_lookup(units->scopes, declaration.addr);
}

char *ct_units_file(CtUnits *units, Dwarf_Die *unit, uint64_t number)
{
    g_autofree char *path = ct_line_table_path(ct_units_line_table(units, unit), number);
    const char *folder = ct_die_string(unit, DW_AT_comp_dir);
    /* The files that lie directly in the folder already have it before them. */
    if (!path || !folder || g_path_is_absolute(path) || (*path == '.' && g_str_has_prefix(path, folder)))
        return g_steal_pointer(&path);
    return g_build_filename(folder, path, NULL);
}

char *ct_units_declaring_file(CtUnits *units, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) != 0)
        return NULL;
    const CtSplitUnit *split = ct_split_dwarf_holding(units->split_dwarf, attribute.cu);
    if (split)
        unit = split->skeleton;
    else if (dwarf_cu_getdwarf(attribute.cu) != units->dwarf) /* dwz moved it to a file with its own tables */
        return g_strdup(dwarf_decl_file(die));
    else if (!dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    return ct_units_file(units, &unit, number);
}

static void add_definitions(GArray *definitions, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    if (depth > CT_NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))
            g_array_append_val(definitions, die);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_module)
            add_definitions(definitions, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

GArray *ct_unit_definitions(Dwarf_Die *unit)
{
    GArray *definitions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    add_definitions(definitions, unit, 0);
    return definitions;
}

GArray *ct_units_all(CtUnits *units)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(units->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        if (!die.addr)
            continue;
        Dwarf_Die root = entries_of(units, &die, false);
        g_array_append_val(all, root);
    }
    return all;
}
