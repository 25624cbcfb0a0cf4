#include "symbols/namesakes.h"

#include <string.h>

#include "symbols/names.h"

enum {
    GROUP_LIMIT = 1024, /* of symbols with one name, each of which is compared with every other */
};

void ct_namesake_clear(CtNamesake *namesake)
{
    g_free(namesake->name);
    g_free(namesake->parameters);
    g_free(namesake->file);
    g_free(namesake->position);
}

GArray *ct_namesakes_new(void)
{
    GArray *namesakes = g_array_new(FALSE, FALSE, sizeof(CtNamesake));
    g_array_set_clear_func(namesakes, (GDestroyNotify)ct_namesake_clear);
    return namesakes;
}

/* The last `count` parts of a path, or all of it. */
static const char *ending(const char *path, unsigned count)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && --count == 0)
            return at;
    return path;
}

/* How many of its last parts tell `path` from `other`; 0 if they are the same. */
static unsigned telling_parts(const char *path, const char *other)
{
    unsigned count = 1;
    while (!g_str_equal(path, other) && g_str_equal(ending(path, count), ending(other, count)))
        count++;
    return g_str_equal(path, other) ? 0 : count;
}

static bool is_same_function(const CtNamesake *a, const CtNamesake *b)
{
    if (a->is_global && b->is_global)
        return a->is_fortran == b->is_fortran;
    /* Units reach one header by many paths. */
    unsigned parts = telling_parts(a->file ?: "", b->file ?: "");
    return g_strcmp0(a->position, b->position) == 0 &&
           (parts == 0 || (parts > 1 && a->is_in_header && b->is_in_header));
}

char *ct_namesakes_qualify(const GArray *namesakes, const CtNamesake *function, const char *name)
{
    bool is_overloaded = false, needs_position = false;
    unsigned parts = 0;
    for (guint i = 0; i < namesakes->len; i++) {
        const CtNamesake *other = &g_array_index(namesakes, CtNamesake, i);
        if (g_strcmp0(other->name, function->name) != 0)
            continue;
        if (g_strcmp0(other->parameters, function->parameters) != 0) {
            is_overloaded = true;
        } else if (!is_same_function(function, other)) {
            unsigned needed = telling_parts(function->file ?: "", other->file ?: "");
            parts = MAX(parts, MAX(needed, 1));
            needs_position |= needed == 0;
        }
    }
    g_autoptr(GString) qualifier = g_string_new(is_overloaded ? function->parameters : NULL);
    g_autofree char *place = g_strconcat(parts > 0 && function->file ? ending(function->file, parts) : "",
                                         needs_position ? function->position : NULL, NULL);
    if (*place)
        g_string_append_printf(qualifier, " [%s]", place);
    const char *marks = strstr(name, " [omp region") ?: name + strlen(name);
    return g_strdup_printf("%.*s%s%s", (int)(marks - name), name, qualifier->str, marks);
}

/* A hash table that keeps no names, since a large library has megabytes of them and few are asked for. It has
 * an entry and a bucket for each symbol. Links are indexes plus one, or 0. */
struct CtSymbolsByName {
    const GArray *symbols;
    struct {
        uint32_t hash;
        uint32_t next;  /* in this symbol's bucket */
        uint32_t first; /* in the bucket of this number */
    } entries[];
};

CtSymbolsByName *ct_namesakes_among_symbols(const GArray *symbols)
{
    CtSymbolsByName *table = g_malloc0(sizeof *table + symbols->len * sizeof *table->entries);
    table->symbols = symbols;
    for (guint i = symbols->len; i-- > 0;) {
        g_autofree char *name = ct_name_written(g_array_index(symbols, CtSymtabEntry, i).name);
        uint32_t hash = table->entries[i].hash = g_str_hash(name);
        table->entries[i].next = table->entries[hash % symbols->len].first;
        table->entries[hash % symbols->len].first = i + 1;
    }
    return table;
}

/* The symbols whose names have the same hash as that of `symbol`, which is one of them. */
static GPtrArray *find_candidates(const CtSymbolsByName *table, const CtSymtabEntry *symbol)
{
    CtSymtabEntry *symbols = (CtSymtabEntry *)table->symbols->data;
    uint32_t hash = table->entries[symbol - symbols].hash;
    GPtrArray *group = g_ptr_array_new();
    for (uint32_t link = table->entries[hash % table->symbols->len].first; link;
         link = table->entries[link - 1].next)
        if (table->entries[link - 1].hash == hash)
            g_ptr_array_add(group, &symbols[link - 1]);
    return group;
}

static bool is_written(const CtSymtabEntry *symbol, const char *name)
{
    g_autofree char *written = ct_name_written(symbol->name);
    return g_str_equal(written, name);
}

/* Compilers number the private functions that would clash: "limit.2", "solve.lto_priv.1", ".omp_outlined..3".
 */
static char *number_of(const char *symbol)
{
    g_auto(GStrv) words = g_strsplit(symbol, ".", -1);
    for (guint i = 1; words[0] && words[i]; i++) {
        const char *before = words[i - 1];
        bool follows_clash_mark =
            g_strv_contains((const char *[]){"", "lto_priv", "omp_outlined", NULL}, before);
        bool is_number = g_ascii_isdigit(*words[i]) && ct_name_after_master(symbol) == symbol;
        if (is_number && (i == 1 || follows_clash_mark))
            return g_strconcat("#", words[i], NULL);
    }
    return NULL;
}

/* Copies and parts are private even if their function is not. */
static bool is_part_of_global(const GPtrArray *group, const CtSymtabEntry *symbol)
{
    bool has_global = false;
    for (guint i = 0; i < group->len; i++) {
        const CtSymtabEntry *other = group->pdata[i];
        if (other->file && other->file_index == symbol->file_index && !strchr(other->name, '.'))
            return false;
        has_global |= !other->file && !strchr(other->name, '.');
    }
    return has_global;
}

/* Symbols have no folders, so files of one name go by the order in which they were linked. */
static char *number_of_file(const GPtrArray *group, const CtSymtabEntry *symbol)
{
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < group->len; i++) {
        const CtSymtabEntry *other = group->pdata[i];
        if (g_strcmp0(other->file, symbol->file) == 0 && other->file_index < symbol->file_index)
            g_hash_table_add(earlier, GUINT_TO_POINTER(other->file_index));
    }
    return g_strdup_printf("#%u", g_hash_table_size(earlier) + 1);
}

static CtNamesake describe(const GPtrArray *group, const CtSymtabEntry *symbol)
{
    CtNamesake namesake = {.parameters = ct_name_parameters(symbol->name),
                           .position = number_of(symbol->name)};
    namesake.is_global = !namesake.position && (!symbol->file || is_part_of_global(group, symbol));
    namesake.file = namesake.is_global ? NULL : g_strdup(symbol->file);
    if (namesake.file && !namesake.position)
        namesake.position = number_of_file(group, symbol);
    return namesake;
}

char *ct_namesakes_qualify_symbol(const CtSymbolsByName *table, const CtSymtabEntry *symbol, const char *name)
{
    g_autoptr(GPtrArray) group = find_candidates(table, symbol);
    /* The variants of a public function are meant to share its name. */
    if (group->len < 2 || group->len > GROUP_LIMIT || !is_written(symbol, name))
        return g_strdup(name);
    for (guint i = group->len; i-- > 0;)
        if (!is_written(group->pdata[i], name))
            g_ptr_array_remove_index(group, i);
    g_autoptr(GArray) namesakes = ct_namesakes_new();
    for (guint i = 0; i < group->len; i++) {
        CtNamesake other = describe(group, group->pdata[i]);
        g_array_append_val(namesakes, other);
    }
    g_auto(CtNamesake) function = describe(group, symbol);
    return ct_namesakes_qualify(namesakes, &function, name);
}
