#include "symbols/namer.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "symbols/names.h"
#include "symbols/namesakes.h"
#include "symbols/parameters.h"

/* The definitions that share an unqualified name. */
typedef struct {
    GArray *entries;   /* Dwarf_Die */
    GArray *namesakes; /* a CtNamesake for each, once they have been asked for */
} Group;

struct CtNamer {
    CtUnits *units;
    GHashTable *groups; /* by name; NULL until needed */
    GHashTable *names;  /* of inlined functions, by the address of their declaration */
    unsigned depth;
};

CtNamer *ct_namer_new(CtUnits *units)
{
    CtNamer *namer = g_new(CtNamer, 1);
    *namer = (CtNamer){.units = units, .names = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return namer;
}

void ct_namer_free(CtNamer *namer)
{
    g_clear_pointer(&namer->groups, g_hash_table_unref);
    g_hash_table_unref(namer->names);
    g_free(namer);
}

static bool is_mangled(const char *symbol)
{
    return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

/* The scope round `die`, passing over the OpenMP regions that gcc nests there. */
static Dwarf_Die *scope_of(CtNamer *namer, Dwarf_Die *die)
{
    Dwarf_Die *scope = ct_units_scope(namer->units, die);
    for (unsigned step = 0; scope && step < CT_NESTING_LIMIT && ct_name_is_region(ct_die_any_name(scope));
         step++)
        scope = ct_units_scope(namer->units, scope);
    return scope;
}

/* "ocean::advect::limit" */
static char *scoped_name(CtNamer *namer, Dwarf_Die *die)
{
    GString *name = g_string_new(ct_name_after_master(ct_die_name(die)));
    for (unsigned step = 0; (die = scope_of(namer, die)) && step < CT_NESTING_LIMIT; step++) {
        g_autofree char *function = ct_die_is_function(die) ? ct_namer_name(namer, die, NULL) : NULL;
        const char *nameless = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
        g_autoptr(GString) part = g_string_new(function ?: ct_die_string(die, DW_AT_name) ?: nameless);
        if (dwarf_tag(die) == DW_TAG_module) /* a submodule is "parent.child" */
            g_string_replace(part, ".", "::", 0);
        g_string_prepend(g_string_prepend(name, "::"), part->str);
        if (function)
            break;
    }
    return g_string_free(name, FALSE);
}

static char *spelt_name(CtNamer *namer, Dwarf_Die *function, const char *symbol)
{
    const char *linked = ct_die_linkage_name(function);
    /* The linker's name has the module of a separate module procedure, and of an ENTRY. */
    if (ct_die_is_fortran(function))
        return strstr(linked, "_MOD_") ? ct_name_written(linked) : scoped_name(namer, function);
    if (g_str_has_prefix(ct_die_name(function), "{closure#")) /* Rust's symbols do not number them */
        return scoped_name(namer, function);
    if (symbol || is_mangled(linked))
        return ct_name_readable(symbol ?: linked);
    return scoped_name(namer, function);
}

/* Without what tells it from its namesakes. Only a function's later classes of one name have a number. */
static char *plain_name(CtNamer *namer, Dwarf_Die *function, const char *symbol)
{
    g_autofree char *name = spelt_name(namer, function, symbol);
    if (!ct_die_is_cplusplus(function))
        return g_steal_pointer(&name);
    Dwarf_Die *type = ct_units_scope(namer->units, function);
    Dwarf_Die *host = ct_die_is_class(type) && *ct_die_name(type) ? scope_of(namer, type) : NULL;
    unsigned number = ct_die_is_function(host) ? ct_die_local_number(host, type) : 1;
    return number > 1 ? g_strdup_printf("%s [#%u]", name, number) : g_steal_pointer(&name);
}

static char *parameters_of(CtNamer *namer, Dwarf_Die *function)
{
    if (is_mangled(ct_die_linkage_name(function)))
        return ct_name_parameters(ct_die_linkage_name(function));
    if (!ct_die_is_cplusplus(function) || ct_die_flag(function, DW_AT_external))
        return NULL;
    g_autofree char *parameters = ct_parameters_spell(namer->units, function);
    return g_strconcat(parameters, ct_parameters_have_const_this(function) ? " const" : "", NULL);
}

static CtNamesake describe(CtNamer *namer, Dwarf_Die *function)
{
    g_autofree char *path = ct_units_declaring_file(namer->units, function);
    Dwarf_Die declaration = ct_die_declaration(function), unit;
    g_autofree char *file = g_path_get_basename(path ?: "");
    return (CtNamesake){
        .name = plain_name(namer, function, NULL),
        .parameters = parameters_of(namer, function),
        .file = path ? g_canonicalize_filename(path, "/") : NULL,
        .position = g_strdup_printf(":%" PRIu64, ct_die_number(function, DW_AT_decl_line)),
        .is_in_header =
            !dwarf_diecu(&declaration, &unit, NULL, NULL) || !g_str_has_suffix(ct_die_name(&unit), file),
        .is_global = ct_die_flag(function, DW_AT_external),
        .is_fortran = ct_die_is_fortran(function),
    };
}

static void free_group(void *data)
{
    Group *group = data;
    g_array_unref(group->entries);
    g_clear_pointer(&group->namesakes, g_array_unref);
    g_free(group);
}

static void add_definition(CtNamer *namer, Dwarf_Die *function)
{
    const char *name = ct_die_name(function);
    if (!*name)
        return;
    Group *group = g_hash_table_lookup(namer->groups, name);
    if (!group) {
        group = g_new0(Group, 1);
        group->entries = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
        g_hash_table_insert(namer->groups, (void *)name, group);
    }
    g_array_append_val(group->entries, *function);
}

static void find_groups(CtNamer *namer)
{
    namer->groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_group);
    g_autoptr(GArray) units = ct_units_all(namer->units);
    for (guint i = 0; i < units->len; i++) {
        g_autoptr(GArray) definitions = ct_unit_definitions(&g_array_index(units, Dwarf_Die, i));
        for (guint k = 0; k < definitions->len; k++)
            add_definition(namer, &g_array_index(definitions, Dwarf_Die, k));
    }
}

/* Every unit that uses an inline function defines it again. */
static void drop_repeats(GArray *definitions)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    guint kept = 0;
    for (guint i = 0; i < definitions->len; i++) {
        Dwarf_Die *function = &g_array_index(definitions, Dwarf_Die, i);
        const char *linked = ct_die_linkage_name(function);
        if (!ct_die_flag(function, DW_AT_artificial) &&
            (!*linked || !ct_die_flag(function, DW_AT_external) || g_hash_table_add(seen, (void *)linked)))
            g_array_index(definitions, Dwarf_Die, kept++) = *function;
    }
    g_array_set_size(definitions, kept);
}

/* The definitions with the same unqualified name, or NULL if there is only one. */
static const GArray *namesakes_of(CtNamer *namer, Dwarf_Die *function)
{
    if (!namer->groups)
        find_groups(namer);
    Group *group = g_hash_table_lookup(namer->groups, ct_die_name(function));
    if (!group || group->entries->len < 2)
        return NULL;
    if (group->namesakes)
        return group->namesakes;
    drop_repeats(group->entries);
    if (group->entries->len < 2)
        return NULL;
    group->namesakes = ct_namesakes_new();
    for (guint i = 0; i < group->entries->len; i++) {
        CtNamesake namesake = describe(namer, &g_array_index(group->entries, Dwarf_Die, i));
        g_array_append_val(group->namesakes, namesake);
    }
    return group->namesakes;
}

static char *function_name(CtNamer *namer, Dwarf_Die *function, const char *symbol)
{
    g_autofree char *name = plain_name(namer, function, symbol);
    const GArray *namesakes = namesakes_of(namer, function);
    if (!namesakes)
        return g_steal_pointer(&name);
    g_auto(CtNamesake) described = describe(namer, function);
    if (!ct_die_is_coroutine_body(function))
        return ct_namesakes_qualify(namesakes, &described, name);
    /* Its own parameter is the frame, so the coroutine is known by its place. */
    for (guint i = 0; i < namesakes->len; i++) {
        const CtNamesake *other = &g_array_index(namesakes, CtNamesake, i);
        if (g_str_equal(other->position, described.position) && g_strcmp0(other->file, described.file) == 0)
            return ct_namesakes_qualify(namesakes, other, name);
    }
    return g_steal_pointer(&name);
}

/* "ocean.c:12" */
static char *place_of(CtNamer *namer, Dwarf_Die *die)
{
    g_autofree char *path = ct_units_declaring_file(namer->units, die);
    g_autofree char *file = g_path_get_basename(path ?: "?");
    return g_strdup_printf("%s:%" PRIu64, file, ct_die_number(die, DW_AT_decl_line));
}

/* As gcc's symbols have it: "main::{lambda(int)#2}::operator()". A number survives edits that a line would
 * not. NULL if the function is no lambda, or if its linkage name says as much. */
static char *lambda_name(CtNamer *namer, Dwarf_Die *function)
{
    const char *linked = ct_die_linkage_name(function);
    if (!ct_die_is_call_operator(function) || (is_mangled(linked) && !strstr(linked, "$_")))
        return NULL;
    Dwarf_Die *closure = ct_units_scope(namer->units, function);
    if (!closure || !ct_die_is_closure(closure))
        return NULL;
    Dwarf_Die *scope = scope_of(namer, closure);
    g_autofree char *host = ct_die_is_function(scope) ? ct_namer_name(namer, scope, NULL) : NULL;
    if (!host) {
        g_autofree char *place = place_of(namer, closure);
        return g_strdup_printf("{lambda at %s}::%s", place, ct_die_name(function));
    }
    g_autofree char *parameters = ct_parameters_spell(namer->units, function);
    return g_strdup_printf("%s::{lambda%s#%u}::%s", host, parameters, ct_die_local_number(scope, closure),
                           ct_die_name(function));
}

/* clang does not say which function a region came from. It is the last that starts before it in its file, and
 * the regions between them give it a number. NULL if that leaves a doubt, as a template's instances do. */
static char *name_region_by_order(CtNamer *namer, Dwarf_Die *region)
{
    Dwarf_Die declaration = ct_die_declaration(region), unit;
    if (!dwarf_diecu(&declaration, &unit, NULL, NULL))
        return NULL;
    g_autoptr(GArray) definitions = ct_unit_definitions(&unit);
    g_autoptr(GHashTable) pragmas = g_hash_table_new(NULL, NULL);
    uint64_t file = ct_die_number(region, DW_AT_decl_file), start = 0;
    g_autofree char *host = NULL;
    for (uint64_t line = ct_die_number(region, DW_AT_decl_line), i = 0; i < definitions->len; i++) {
        Dwarf_Die *other = &g_array_index(definitions, Dwarf_Die, i);
        uint64_t at = ct_die_number(other, DW_AT_decl_line);
        if (at > line || at < start || ct_die_number(other, DW_AT_decl_file) != file)
            continue;
        const char *name = ct_die_any_name(other);
        Dwarf_Die *scope = ct_units_scope(namer->units, other);
        if (strstr(name, "omp_outlined") && !strstr(name, "_debug__")) {
            g_hash_table_add(pragmas, GSIZE_TO_POINTER(at));
        } else if (!ct_name_is_region(name) && !(scope && ct_die_is_closure(scope))) {
            g_autofree char *earlier = host;
            host = ct_namer_name(namer, other, NULL);
            if (at == start && g_strcmp0(host, earlier) != 0)
                g_clear_pointer(&host, g_free);
            start = at;
        }
    }
    unsigned count = 0;
    GHashTableIter lines;
    g_hash_table_iter_init(&lines, pragmas);
    for (void *line; g_hash_table_iter_next(&lines, &line, NULL);)
        count += GPOINTER_TO_SIZE(line) >= start;
    return host && count > 0 ? g_strdup_printf("%s [omp region %u]", host, count - 1) : NULL;
}

static char *region_name(CtNamer *namer, Dwarf_Die *region, const char *label)
{
    if (strstr(label, "._omp_fn")) {
        Dwarf_Die *scope = scope_of(namer, region);
        g_autofree char *host = ct_die_is_function(scope) ? ct_namer_name(namer, scope, NULL) : NULL;
        return host ? ct_name_with_marks(host, ct_name_after_master(label)) : ct_name_written(label);
    }
    g_autofree char *place = place_of(namer, region);
    return name_region_by_order(namer, region) ?: g_strdup_printf("[omp region at %s]", place);
}

static char *find_name(CtNamer *namer, Dwarf_Die *function, const char *symbol)
{
    const char *label = symbol && ct_name_is_region(symbol) ? symbol : ct_die_any_name(function);
    if (ct_name_is_region(label))
        return region_name(namer, function, label);
    if (!*label)
        return NULL;
    if (strstr(label,
               "._omp_cpyfn")) /* it copies a task's variables, for the function that starts the task */
        return ct_name_written(label);
    return lambda_name(namer, function) ?: function_name(namer, function, symbol);
}

char *ct_namer_name(CtNamer *namer, Dwarf_Die *function, const char *symbol)
{
    void *key = ct_die_declaration(function).addr, *known;
    if (!symbol && g_hash_table_lookup_extended(namer->names, key, NULL, &known))
        return g_strdup(known);
    if (namer->depth > CT_NESTING_LIMIT)
        return NULL;
    namer->depth++;
    char *name = find_name(namer, function, symbol);
    namer->depth--;
    if (!symbol)
        g_hash_table_insert(namer->names, key, g_strdup(name));
    return name;
}
