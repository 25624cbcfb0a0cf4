#include "base/data.h"

#include <fnmatch.h>

static GKeyFile *parse(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "\n    ", -1);
    g_autofree char *joined = g_strjoinv(" ", parts);
    GKeyFile *file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    g_key_file_load_from_data(file, joined, -1, G_KEY_FILE_NONE, &error);
    g_assert_no_error(error);
    return file;
}

/* Each is parsed once, since encoding one event consults pmus.ini for every term. */
GKeyFile *ct_data_load(const char *text)
{
    static GMutex lock;
    static GHashTable *files;
    g_mutex_lock(&lock);
    files = files ?: g_hash_table_new(NULL, NULL);
    GKeyFile *file = g_hash_table_lookup(files, text);
    if (!file)
        g_hash_table_insert(files, (void *)text, file = parse(text));
    g_mutex_unlock(&lock);
    return g_key_file_ref(file);
}

char *ct_data_value(GKeyFile *file, const char *group, const char *key)
{
    return g_key_file_get_value(file, group, key, NULL);
}

GStrv ct_data_words(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *value = ct_data_value(file, group, key);
    return g_strsplit(value ?: "", " ", -1);
}

bool ct_data_lists(GKeyFile *file, const char *group, const char *key, const char *name)
{
    g_auto(GStrv) patterns = ct_data_words(file, group, key);
    for (char **pattern = patterns; *pattern; pattern++)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

GRegex *ct_data_regex(GKeyFile *file, const char *group, const char *key)
{
    g_autofree char *pattern = ct_data_value(file, group, key);
    g_autoptr(GError) error = NULL;
    GRegex *regex =
        pattern ? g_regex_new(pattern, G_REGEX_EXTENDED | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &error) : NULL;
    g_assert_no_error(error);
    return regex;
}
