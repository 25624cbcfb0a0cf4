/* DWARF is a tree with no links to parents and no index by address that every compiler writes (clang leaves
 * out .debug_aranges). So the units' own ranges are gathered once, and a unit is walked when it is first hit,
 * noting where its functions lie and which scope each was declared in. */
#include "symbols/units.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

#include "symbols/files.h"
#include "symbols/names.h"
#include "symbols/ranges.h"

enum {
    NESTING_LIMIT = 64, /* of scopes and of references, which damaged DWARF can make circular */
};

typedef struct {
    CtRange range;
    Dwarf_Die die;
} Extent;

struct CtUnits {
    GArray *extents;         /* Extent of each unit */
    GHashTable *functions;   /* for each unit walked, by its Dwarf_CU: an array of Extent */
    GHashTable *scopes;      /* from an entry's address to the Dwarf_Die of the named scope round it */
    GHashTable *line_tables; /* by Dwarf_CU */
    CtLineSections line_sections;
    CtRights *rights;
};

static void add_extents(GArray *extents, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        Extent extent = {{start, end - start}, *die};
        /* Linkers put the code that they discard at 0. */
        if (start > 0 && end > start)
            g_array_append_val(extents, extent);
    }
}

CtUnits *ct_units_new(const CtBinary *binary, Dwarf *dwarf, CtRights *rights)
{
    CtUnits *units = g_new(CtUnits, 1);
    units->rights = rights;
    units->extents = g_array_new(FALSE, FALSE, sizeof(Extent));
    units->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    units->scopes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    units->line_tables = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ct_line_table_free);
    units->line_sections = (CtLineSections){elf_getdata(ct_binary_debug_section(binary, "line"), NULL),
                                            elf_getdata(ct_binary_debug_section(binary, "line_str"), NULL),
                                            elf_getdata(ct_binary_debug_section(binary, "str"), NULL)};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_extents(units->extents, &die);
    ct_ranges_sort(units->extents);
    return units;
}

void ct_units_free(CtUnits *units)
{
    g_array_unref(units->extents);
    g_hash_table_unref(units->functions);
    g_hash_table_unref(units->scopes);
    g_hash_table_unref(units->line_tables);
    g_free(units);
}

static bool find_extent(GArray *extents, uint64_t address, Dwarf_Die *die)
{
    const Extent *extent = ct_ranges_find(extents, address);
    if (extent)
        *die = extent->die;
    return extent != NULL;
}

bool ct_units_find(CtUnits *units, uint64_t address, Dwarf_Die *unit)
{
    return find_extent(units->extents, address, unit);
}

const CtLineTable *ct_units_line_table(CtUnits *units, Dwarf_Die *unit)
{
    CtLineTable *table = g_hash_table_lookup(units->line_tables, unit->cu);
    if (!table) {
        table = ct_line_table_read(&units->line_sections, unit);
        g_hash_table_insert(units->line_tables, unit->cu, table);
    }
    return table;
}

const char *ct_die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_module || tag == DW_TAG_namespace ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void walk(CtUnits *units, GArray *functions, Dwarf_Die *parent, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die die;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_extents(functions, &die);
        if (is_scope(tag)) {
            if (scope)
                g_hash_table_insert(units->scopes, die.addr, g_memdup2(scope, sizeof *scope));
            walk(units, functions, &die, &die, depth + 1);
        } else if (tag == DW_TAG_lexical_block) {
            walk(units, functions, &die, scope, depth + 1);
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
        walk(units, functions, &unit, NULL, 0);
    ct_ranges_sort(functions);
    return functions;
}

/* -gsplit-dwarf leaves a skeleton that names a .dwo file. libdw opens that itself, so it is tried here first.
 */
static bool find_split_unit(CtUnits *units, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    const char *name = ct_die_string(skeleton, DW_AT_dwo_name) ?: ct_die_string(skeleton, DW_AT_GNU_dwo_name);
    if (!name)
        return false;
    const char *folder = g_path_is_absolute(name) ? "" : ct_die_string(skeleton, DW_AT_comp_dir) ?: "";
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    const CtUser *user = ct_rights_user(units->rights);
    int fd = ct_file_open_as(user, "", path, &status);
    if (fd < 0)
        return false;
    close(fd);
    if (!ct_user_assume(user))
        return false;
    bool found = dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, unit, NULL, NULL, NULL) == 0 && unit->addr;
    if (found) /* or libdw would open the file that this one names whenever it first needs it */
        dwarf_getalt(dwarf_cu_getdwarf(unit->cu));
    ct_user_resume(user);
    return found;
}

bool ct_units_find_function(CtUnits *units, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die split;
    return find_extent(functions_of(units, find_split_unit(units, unit, &split) ? &split : unit), address,
                       function);
}

/* The entry that stands where `die` was declared. */
static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    Dwarf_Die declaration = *die;
    for (unsigned step = 0; step < NESTING_LIMIT; step++) {
        Dwarf_Attribute link;
        Dwarf_Die next;
        if (!(dwarf_attr(&declaration, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&declaration, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
        declaration = next;
    }
    return declaration;
}

/* "ocean::advect::limit", or NULL. An OpenMP region adds nothing, so it gets the name of its procedure. */
static char *qualified_name(CtUnits *units, Dwarf_Die *die)
{
    GString *name = g_string_new(NULL);
    for (unsigned step = 0; die && step < NESTING_LIMIT; step++) {
        Dwarf_Die declaration = declaration_of(die);
        const char *part = ct_die_string(die, DW_AT_name);
        if (!part)
            part = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
        if (!ct_name_is_region(part)) {
            g_string_prepend(name, name->len > 0 ? "::" : "");
            g_string_prepend(name, part);
        }
        functions_of(units, &declaration);
        die = g_hash_table_lookup(units->scopes, declaration.addr);
    }
    return g_string_free(name, name->len == 0);
}

static bool is_fortran(Dwarf_Die *die)
{
    Dwarf_Die declaration = declaration_of(die), unit;
    int language = dwarf_diecu(&declaration, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

/* Older clang does not say which function a region came from, so its place has to tell regions apart. */
static char *name_region_by_place(Dwarf_Die *region)
{
    Dwarf_Die unit;
    /* libdw takes file 0, which in DWARF 5 is the unit's own, for none. */
    const char *file = dwarf_decl_file(region) ?: dwarf_diename(dwarf_diecu(region, &unit, NULL, NULL));
    int line;
    if (!file || dwarf_decl_line(region, &line) != 0)
        return NULL;
    g_autofree char *name = g_path_get_basename(file);
    return g_strdup_printf("[omp region at %s:%d]", name, line);
}

char *ct_units_name(CtUnits *units, Dwarf_Die *function, const char *symbol)
{
    const char *written = ct_die_string(function, DW_AT_name);
    if (written && *written == '.' && ct_name_is_region(written))
        return name_region_by_place(function);
    if (written && is_fortran(function)) {
        g_autofree char *name = qualified_name(units, function);
        if (name)
            return ct_name_with_marks(name, symbol ?: written);
    }
    if (symbol)
        return ct_name_readable(symbol);
    const char *linked =
        ct_die_string(function, DW_AT_linkage_name) ?: ct_die_string(function, DW_AT_MIPS_linkage_name);
    if (linked && (g_str_has_prefix(linked, "_Z") || g_str_has_prefix(linked, "_R")))
        return ct_name_readable(linked);
    if (!written)
        return NULL;
    return ct_name_is_region(written) ? ct_name_readable(written) : qualified_name(units, function);
}
