/* Under each architecture, mapfile.csv says which folder serves which CPU ids. The JSON files in a folder
 * (and in its sys/) make one table; those beside mapfile.csv hold the standard events that tables refer to.
 */
#include "events/kernel_tables/import.h"

#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "base/step.h"
#include "base/text.h"
#include "events/kernel_tables/json_entry.h"
#include "events/kernel_tables/unpack.h"
#include "events/models/model.h"

enum {
    MAP_IDS,
    MAP_VERSION,
    MAP_FOLDER,
    MAP_KIND,
    MAP_FIELDS,
};

typedef struct {
    GTree *files;
    CtStore *store;
    GKeyFile *pmus;
    GHashTable *standard; /* key -> json_t */
    GHashTable *tables;   /* the names of those that have been read */
    GHashTable *mapped;   /* the names of those that a CPU id selects */
    CtImportCounts *counts;
} Import;

typedef bool (*FileReader)(Import *import, const char *path, const GString *text, GError **error);

static json_t *parse_json(const char *path, const GString *text, GError **error)
{
    json_error_t problem;
    const char *start = ct_text_after_mark(text->str);
    json_t *root = json_loadb(start, text->str + text->len - start, 0, &problem);
    if (!root)
        ct_fail(error, CT_ERROR_INPUT, "%s, line %d, column %d: %s", path, problem.line, problem.column,
                problem.text);
    return root;
}

/* The table that a file or folder belongs to; NULL for an architecture's own. The caller frees it. */
static char *table_of(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    unsigned folder = g_strv_length(parts) - 2;
    folder -= folder > 0 && g_str_equal(parts[folder], "sys");
    return folder > 0 ? g_strdup(parts[folder]) : NULL;
}

/* The line on which an element of a valid JSON array starts. The parser keeps no places. */
static unsigned line_of_element(const GString *text, size_t index)
{
    const char *at = strchr(text->str, '[') + 1;
    for (json_error_t end; at += strspn(at, ", \t\r\n"), index > 0; index--, at += end.position)
        json_decref(json_loads(at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end));
    unsigned line = 1;
    for (const char *c = text->str; c < at; c++)
        line += *c == '\n';
    return line;
}

/* The file's records, whose events and metrics are added to `entries`. */
static json_t *read_records(const Import *import, const char *path, const GString *text, GPtrArray *entries,
                            GError **error)
{
    g_autoptr(json_t) records = parse_json(path, text, error);
    if (records && !json_is_array(records))
        ct_fail(error, CT_ERROR_INPUT, "%s, line 1: it is not a list of events", path);
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        if (!ct_json_entry_convert(record, import->standard, import->pmus, entries, error)) {
            g_prefix_error(error, "%s, line %u, %s: ", path, line_of_element(text, i),
                           ct_json_entry_name(record) ?: "an entry");
            return NULL;
        }
    }
    return json_is_array(records) ? g_steal_pointer(&records) : NULL;
}

static bool holds_records(const char *path)
{
    return g_str_has_suffix(path, ".json") && !g_str_has_suffix(path, "metricgroups.json");
}

static bool read_standard(Import *import, const char *path, const GString *text, GError **error)
{
    g_autofree char *table = table_of(path);
    if (table || !holds_records(path))
        return true;
    g_autoptr(GPtrArray) checked = ct_entries_new();
    g_autoptr(json_t) records = read_records(import, path, text, checked, error);
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        if (ct_json_entry_name(record))
            g_hash_table_insert(import->standard, ct_name_key(ct_json_entry_name(record)),
                                json_incref(record));
    }
    return records != NULL;
}

static bool read_table(Import *import, const char *path, const GString *text, GError **error)
{
    g_autofree char *table = table_of(path);
    if (!table || !holds_records(path))
        return true;
    g_autoptr(GPtrArray) entries = ct_entries_new();
    g_autoptr(json_t) records = read_records(import, path, text, entries, error);
    if (!records)
        return false;
    for (unsigned i = 0; i < entries->len; i++) {
        const CtEntry *entry = entries->pdata[i];
        ct_store_add_entry(import->store, table, entry);
        ++*(entry->is_metric ? &import->counts->metrics : &import->counts->events);
    }
    g_hash_table_add(import->tables, g_steal_pointer(&table));
    return true;
}

static bool read_map_line(Import *import, const char *line, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(line, ",", -1);
    if (g_strv_length(fields) < MAP_FIELDS)
        return ct_fail(error, CT_ERROR_INPUT,
                       "it needs a CPU id, a version, a folder and a kind, with commas between");
    g_autofree char *ids = ct_cpu_id_pattern(g_strstrip(fields[MAP_IDS]));
    g_autoptr(GRegex) regex = g_regex_new(ids, G_REGEX_RAW, 0, NULL);
    if (!regex)
        return ct_fail(error, CT_ERROR_INPUT, "'%s' is not a regular expression", ids);
    g_autofree char *table = g_path_get_basename(g_strstrip(fields[MAP_FOLDER]));
    /* A tree may have been pruned to the CPUs that matter. */
    if (g_hash_table_contains(import->tables, table)) {
        ct_store_add_use(import->store, table, ids);
        g_hash_table_add(import->mapped, g_steal_pointer(&table));
    }
    return true;
}

static bool read_map(Import *import, const char *path, const GString *text, GError **error)
{
    if (!g_str_has_suffix(path, ".csv"))
        return true;
    g_auto(GStrv) lines = g_strsplit(ct_text_after_mark(text->str), "\n", -1);
    for (unsigned i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (*line && *line != '#' && !g_str_has_prefix(line, "Family-model") &&
            !read_map_line(import, line, error)) {
            g_prefix_error(error, "%s, line %u: ", path, i + 1);
            return false;
        }
    }
    return true;
}

static bool read_each(Import *import, FileReader reader, GError **error)
{
    for (GTreeNode *node = g_tree_node_first(import->files); node; node = g_tree_node_next(node))
        if (!reader(import, g_tree_node_key(node), g_tree_node_value(node), error))
            return false;
    return true;
}

static bool read_all(Import *import, GError **error)
{
    if (!read_each(import, read_standard, error) || !read_each(import, read_table, error) ||
        !read_each(import, read_map, error))
        return false;
    if (g_hash_table_size(import->mapped) == 0)
        return ct_fail(error, CT_ERROR_INPUT, "no mapfile.csv says which CPUs the tables are for");
    g_autoptr(GList) tables = g_list_sort(g_hash_table_get_keys(import->tables), (GCompareFunc)strcmp);
    for (const GList *table = tables; table; table = table->next)
        if (!g_hash_table_contains(import->mapped, table->data))
            ct_store_add_use(import->store, table->data, "");
    import->counts->tables = g_hash_table_size(import->tables);
    return true;
}

static void release_json(void *record)
{
    json_decref(record);
}

bool ct_import_tables(const char *path, CtImportCounts *counts, GError **error)
{
    g_auto(CtStep) step = ct_step_begin("importing event tables");
    g_autoptr(GTree) files = ct_unpack_tables(path, error);
    g_autoptr(CtStore) store = files ? ct_store_create(error) : NULL;
    if (!store)
        return false;
    g_autoptr(GKeyFile) pmus = ct_data_load(ct_data_pmus);
    g_autoptr(GHashTable) standard = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_json);
    g_autoptr(GHashTable) tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    *counts = (CtImportCounts){0};
    Import import = {files, store, pmus, standard, tables, mapped, counts};
    g_autoptr(GError) damage = NULL;
    if (!read_all(&import, &damage))
        return ct_fail(error, CT_ERROR_INPUT,
                       "a table in %s is damaged: %s\nNothing was imported, and any earlier import stays.",
                       path, damage->message);
    return ct_store_commit(store, error);
}
