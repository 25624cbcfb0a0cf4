#include "symbols/split_dwarf.h"

#include <dwarf.h>
#include <errno.h>

typedef struct {
    CtSplitUnit unit;
    CtBinary *file; /* the .dwo, or a view of the package */
    Dwarf *dwarf;
    char *problem; /* why there is no `dwarf` */
} Split;

struct CtSplitDwarf {
    const CtBinary *binary;
    CtSplitSearch search;
    bool sought_package;
    CtBinary *package;
    CtCursor index; /* of the package */
    char *package_problem;
    GHashTable *by_skeleton; /* owns each Split */
    GHashTable *by_dwarf;
    char *problem;
};

static void close_split(Split *split)
{
    g_clear_pointer(&split->dwarf, dwarf_end);
    g_clear_pointer(&split->file, ct_binary_free);
}

static void free_split(void *data)
{
    Split *split = data;
    close_split(split);
    g_free(split->problem);
    g_free(split);
}

CtSplitDwarf *ct_split_dwarf_new(const CtBinary *binary, const CtSplitSearch *search)
{
    CtSplitDwarf *split_dwarf = g_new(CtSplitDwarf, 1);
    *split_dwarf =
        (CtSplitDwarf){binary, *search, .by_skeleton = g_hash_table_new_full(NULL, NULL, NULL, free_split),
                       .by_dwarf = g_hash_table_new(NULL, NULL)};
    return split_dwarf;
}

void ct_split_dwarf_free(CtSplitDwarf *split_dwarf)
{
    g_hash_table_unref(split_dwarf->by_dwarf);
    g_hash_table_unref(split_dwarf->by_skeleton);
    ct_binary_free(split_dwarf->package);
    g_free(split_dwarf->package_problem);
    g_free(split_dwarf->problem);
    g_free(split_dwarf);
}

static CtCursor section_bytes(const CtBinary *binary, const char *subject)
{
    Elf_Data *data = elf_getdata(ct_binary_debug_section(binary, subject), NULL);
    return data && data->d_buf ? ct_cursor(data->d_buf, data->d_size) : ct_cursor("", 0);
}

static uint64_t id_of(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/* Takes `file`, and keeps it if it has the skeleton's unit. */
static bool take_unit(Split *split, CtBinary *file, Dwarf *dwarf)
{
    split->file = file;
    split->dwarf = dwarf;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &type, &split->unit.root, NULL) == 0;)
        if (type == DW_UT_split_compile && id_of(unit) == id_of(split->unit.skeleton.cu))
            return true;
    close_split(split);
    return false;
}

static const char *describe_failure(int failure)
{
    if (failure == ENOEXEC)
        return "it is not an ELF file";
    return failure == ENOTSUP ? "not a regular file" : g_strerror(failure);
}

/* NULL if it is not there, or with `problem` set if it is. */
static CtBinary *open_file(CtSplitDwarf *split_dwarf, const char *path, char **problem)
{
    const char *root = g_path_is_absolute(path) ? split_dwarf->search.root : "";
    CtBinary *file = ct_binary_open_as(ct_rights_user(split_dwarf->search.rights), root, path);
    if (!file && errno != ENOENT && !*problem)
        *problem = g_strdup_printf("%s could not be read (%s)", path, describe_failure(errno));
    return file;
}

static CtBinary *package(CtSplitDwarf *split_dwarf)
{
    const char *owners[] = {split_dwarf->search.path, split_dwarf->search.debug_path};
    for (size_t i = 0;
         i < G_N_ELEMENTS(owners) && owners[i] && !split_dwarf->sought_package && !split_dwarf->package;
         i++) {
        g_autofree char *path = g_strconcat(owners[i], ".dwp", NULL);
        split_dwarf->package = open_file(split_dwarf, path, &split_dwarf->package_problem);
        if (!split_dwarf->package)
            continue;
        dwarf_end(ct_binary_begin_dwarf(split_dwarf->package)); /* this inflates its sections */
        split_dwarf->index = section_bytes(split_dwarf->package, "cu_index");
        g_free(split_dwarf->package_problem);
        split_dwarf->package_problem =
            g_strdup_printf("%s lacks it: that is damaged, or from another build", path);
    }
    split_dwarf->sought_package = true;
    return split_dwarf->package;
}

/* The section that a column of a package's index stands for, among those that are read here; or NULL. */
static const char *subject_of(uint32_t column, uint16_t version)
{
    switch (column) {
    case DW_SECT_INFO:
        return "info.dwo";
    case DW_SECT_ABBREV:
        return "abbrev.dwo";
    case DW_SECT_STR_OFFSETS:
        return "str_offsets.dwo";
    case DW_SECT_RNGLISTS:
        return version >= 5 ? "rnglists.dwo" : NULL;
    default:
        return NULL;
    }
}

static void show_bytes(CtBinary *view, const char *subject, CtCursor bytes)
{
    Elf_Data *data = elf_getdata(ct_binary_debug_section(view, subject), NULL);
    if (data) {
        data->d_buf = (void *)bytes.data;
        data->d_size = ct_cursor_left(&bytes);
    }
}

/* libdw takes a file for split DWARF only if the name of every debug section ends in ".dwo". */
static void hide_name(CtBinary *view, const char *subject)
{
    Elf_Scn *section = ct_binary_debug_section(view, subject);
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        header.sh_name = 0;
        gelf_update_shdr(section, &header);
    }
}

/* A second handle on the package, whose sections hold one unit's parts as its .dwo file did; or NULL. The
 * index is a hash table of ids, then each one's row, then tables of offsets and sizes (DWARF 5, 7.3.5). */
static CtBinary *view_unit(CtBinary *whole, CtCursor index, uint64_t id)
{
    uint16_t version = ct_cursor_u32(&index);
    uint64_t columns = ct_cursor_u32(&index), units = ct_cursor_u32(&index), slots = ct_cursor_u32(&index);
    CtCursor ids = ct_cursor_part(&index, slots * sizeof(uint64_t));
    CtCursor rows = ct_cursor_part(&index, slots * sizeof(uint32_t));
    uint64_t row = 0, row_size = columns * sizeof(uint32_t);
    while (!row && ct_cursor_left(&ids) > 0) {
        row = ct_cursor_u32(&rows);
        row = ct_cursor_u64(&ids) == id ? row : 0;
    }
    CtBinary *view = row ? ct_binary_new(g_bytes_ref(whole->bytes)) : NULL;
    if (!view)
        return NULL;
    CtCursor offsets = ct_cursor_from(index, row * row_size);
    CtCursor sizes = ct_cursor_from(index, (units + row) * row_size);
    hide_name(view, "cu_index");
    hide_name(view, "tu_index");
    show_bytes(view, "str.dwo", section_bytes(whole, "str.dwo"));
    show_bytes(view, "types.dwo", ct_cursor(NULL, 0));
    for (uint64_t i = 0; i < columns && !index.failed; i++) {
        const char *subject = subject_of(ct_cursor_u32(&index), version);
        uint32_t offset = ct_cursor_u32(&offsets), size = ct_cursor_u32(&sizes);
        if (!subject)
            continue;
        CtCursor rest = ct_cursor_from(section_bytes(whole, subject), offset);
        show_bytes(view, subject, ct_cursor_part(&rest, size));
    }
    return view;
}

static bool find_in_package(CtSplitDwarf *split_dwarf, Split *split)
{
    CtBinary *view = package(split_dwarf)
                         ? view_unit(split_dwarf->package, split_dwarf->index, id_of(split->unit.skeleton.cu))
                         : NULL;
    return view && take_unit(split, view, dwarf_begin_elf(view->elf, DWARF_C_READ, NULL));
}

/* Where the compiler left it, and then beside the binary. */
static bool find_file(CtSplitDwarf *split_dwarf, Split *split, const char *name)
{
    Dwarf_Attribute attribute;
    const char *compiled_in = dwarf_formstring(dwarf_attr(&split->unit.skeleton, DW_AT_comp_dir, &attribute));
    g_autofree char *folder = g_path_get_dirname(split_dwarf->search.path);
    g_autofree char *base = g_path_get_basename(name);
    g_auto(GStrv) paths = g_new0(char *, 4);
    paths[0] = g_build_filename(compiled_in && !g_path_is_absolute(name) ? compiled_in : "", name, NULL);
    paths[1] = g_build_filename(folder, name, NULL);
    paths[2] = g_build_filename(folder, base, NULL);
    for (char **path = paths; *path; path++) {
        CtBinary *file = open_file(split_dwarf, *path, &split->problem);
        if (file && take_unit(split, file, ct_binary_begin_dwarf(file)))
            return true;
        if (file && !split->problem)
            split->problem = g_strdup_printf("%s is damaged, or comes from another build", *path);
    }
    if (!split->problem)
        split->problem =
            g_strdup_printf("%s is missing%s%s", paths[0], split_dwarf->package_problem ? ", and " : "",
                            split_dwarf->package_problem ?: "");
    return false;
}

static void find_tables(CtSplitDwarf *split_dwarf, Split *split)
{
    Dwarf_Die *skeleton = &split->unit.skeleton;
    uint64_t addresses = ct_die_section_offset(skeleton, DW_AT_addr_base)
                             ?: ct_die_section_offset(skeleton, DW_AT_GNU_addr_base);
    split->unit.addresses = ct_cursor_from(section_bytes(split_dwarf->binary, "addr"), addresses);
    split->unit.range_lists = dwarf_hasattr(skeleton, DW_AT_dwo_name)
                                  ? section_bytes(split->file, "rnglists.dwo")
                                  : ct_cursor_from(section_bytes(split_dwarf->binary, "ranges"),
                                                   ct_die_section_offset(skeleton, DW_AT_GNU_ranges_base));
}

const CtSplitUnit *ct_split_dwarf_open(CtSplitDwarf *split_dwarf, Dwarf_Die *unit, bool is_needed)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute)
                                            ?: dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
    if (!name)
        return NULL;
    Split *split = g_hash_table_lookup(split_dwarf->by_skeleton, unit->cu);
    if (!split) {
        split = g_new0(Split, 1);
        split->unit.skeleton = *unit;
        g_hash_table_insert(split_dwarf->by_skeleton, unit->cu, split);
        if (find_in_package(split_dwarf, split) || find_file(split_dwarf, split, name)) {
            find_tables(split_dwarf, split);
            g_hash_table_insert(split_dwarf->by_dwarf, split->dwarf, split);
        }
    }
    if (!split->dwarf && is_needed && !split_dwarf->problem) {
        g_autofree char *module = g_path_get_basename(split_dwarf->search.path);
        split_dwarf->problem = g_strdup_printf(
            "%s was built with -gsplit-dwarf, and %s. So inlined functions are shown as their callers. Put "
            "this build's .dwo files or %s.dwp beside it, and record again.",
            module, split->problem, module);
    }
    return split->dwarf ? &split->unit : NULL;
}

const char *ct_split_dwarf_problem(const CtSplitDwarf *split_dwarf)
{
    return split_dwarf->problem;
}

const CtSplitUnit *ct_split_dwarf_holding(const CtSplitDwarf *split_dwarf, Dwarf_CU *unit)
{
    const Split *split = g_hash_table_lookup(split_dwarf->by_dwarf, dwarf_cu_getdwarf(unit));
    return split ? &split->unit : NULL;
}
