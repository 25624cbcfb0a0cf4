#include "analysis/query/counterparts.h"

#include <string.h>

#include "analysis/code/source_position.h"
#include "base/notes.h"

/* Each maps a name that only the earlier result has to one that only the later has. */
struct CtCounterparts {
    GHashTable *modules;
    GHashTable *files;
};

static GHashTable *name_set(void)
{
    return g_hash_table_new(g_str_hash, g_str_equal);
}

/* The set of its functions' names for each module's name. */
static GHashTable *list_modules(const CtResult *result)
{
    GHashTable *modules =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    for (CtId id = 1; id <= ct_result_count(result, CT_FUNCTIONS); id++) {
        const char *module = ct_position_module_name(result, &(CtSourcePosition){.function = id});
        if (!g_hash_table_contains(modules, module))
            g_hash_table_insert(modules, (void *)module, name_set());
        const CtFunction *function = ct_result_function(result, id);
        if (function->kind == CT_FUNCTION_SYMBOL)
            g_hash_table_add(g_hash_table_lookup(modules, module), (void *)function->name);
    }
    return modules;
}

/* How many functions they share; 0 if that is under half of those that the smaller one has. */
static guint shared_functions(GHashTable *left, GHashTable *right)
{
    guint shared = 0;
    GHashTableIter names;
    g_hash_table_iter_init(&names, left);
    for (void *name; g_hash_table_iter_next(&names, &name, NULL);)
        shared += g_hash_table_contains(right, name);
    return 2 * shared >= MIN(g_hash_table_size(left), g_hash_table_size(right)) ? shared : 0;
}

static GHashTable *list_files(const CtResult *result)
{
    GHashTable *files = name_set();
    for (CtId id = 1; id <= ct_result_count(result, CT_FILES); id++)
        g_hash_table_add(files, (void *)ct_result_file(result, id)->path);
    return files;
}

/* How many parts at the end of two paths are the same. */
static guint shared_ending(const char *left, const char *right)
{
    size_t a = strlen(left), b = strlen(right);
    guint parts = 0;
    for (; a > 0 && b > 0 && left[a - 1] == right[b - 1]; a--, b--)
        parts += left[a - 1] == '/';
    return parts + ((a == 0 || left[a - 1] == '/') && (b == 0 || right[b - 1] == '/'));
}

typedef guint Likeness(void *left, void *right);

/* The key that only `among` has whose value is most like `value`. NULL if none is, or if there is a tie. */
static const char *most_alike(void *value, GHashTable *among, GHashTable *other, Likeness *likeness)
{
    const char *found = NULL;
    guint best = 0;
    GHashTableIter candidates;
    g_hash_table_iter_init(&candidates, among);
    for (void *name, *candidate; g_hash_table_iter_next(&candidates, &name, &candidate);) {
        guint score = g_hash_table_contains(other, name) ? 0 : likeness(value, candidate);
        if (score >= best)
            found = score > best ? name : NULL;
        best = MAX(best, score);
    }
    return found;
}

/* Two names are paired if each is the other's best match. */
static GHashTable *pair_up(GHashTable *before, GHashTable *after, Likeness *likeness)
{
    GHashTable *pairs = name_set();
    GHashTableIter names;
    g_hash_table_iter_init(&names, before);
    for (void *name, *value; g_hash_table_iter_next(&names, &name, &value);) {
        const char *match =
            g_hash_table_contains(after, name) ? NULL : most_alike(value, after, before, likeness);
        if (match && most_alike(g_hash_table_lookup(after, match), before, after, likeness) == name)
            g_hash_table_insert(pairs, name, (void *)match);
    }
    return pairs;
}

static guint module_likeness(void *left, void *right)
{
    return shared_functions(left, right);
}

static guint file_likeness(void *left, void *right)
{
    return shared_ending(left, right);
}

static void note_pair(void *before, void *after, void *notes)
{
    ct_notes_add(notes, "%s is compared with %s, which has the same functions.", (char *)before,
                 (char *)after);
}

CtCounterparts *ct_counterparts_new(const CtResult *before, const CtResult *after, GPtrArray *notes)
{
    g_autoptr(GHashTable) old_modules = list_modules(before);
    g_autoptr(GHashTable) new_modules = list_modules(after);
    g_autoptr(GHashTable) old_files = list_files(before);
    g_autoptr(GHashTable) new_files = list_files(after);
    CtCounterparts *counterparts = g_new(CtCounterparts, 1);
    *counterparts = (CtCounterparts){pair_up(old_modules, new_modules, module_likeness),
                                     pair_up(old_files, new_files, file_likeness)};
    g_hash_table_foreach(counterparts->modules, note_pair, notes);
    return counterparts;
}

void ct_counterparts_free(CtCounterparts *counterparts)
{
    g_hash_table_unref(counterparts->modules);
    g_hash_table_unref(counterparts->files);
    g_free(counterparts);
}

void ct_counterparts_rename(const CtCounterparts *counterparts, const CtKeyList *keys, CtTable *table,
                            CtLabel *labels)
{
    for (unsigned i = 0; i < keys->count; i++) {
        CtKey key = keys->keys[i];
        const char *text = labels[i].type == CT_LABEL_TEXT ? labels[i].text : NULL;
        if (text && (key == CT_KEY_MODULE || key == CT_KEY_FILE)) {
            GHashTable *pairs = key == CT_KEY_MODULE ? counterparts->modules : counterparts->files;
            labels[i] = ct_table_text(table, g_hash_table_lookup(pairs, text) ?: text);
        } else if (text && (key == CT_KEY_THREAD || key == CT_KEY_PROCESS)) {
            /* Ids differ from run to run, so "model (4711)" goes by "model". */
            g_autofree char *name = g_strndup(text, strrchr(text, ' ') - text);
            labels[i] = ct_table_text(table, name);
        } else if (key == CT_KEY_TID || key == CT_KEY_PID) {
            labels[i] = keys->asked & CT_KEY_BIT(key) ? labels[i] : (CtLabel){0};
            labels[i].holder = 0;
        }
    }
}
