#include "symbols/known_names.h"

#include <string.h>

#include "base/data.h"
#include "symbols/files.h"

extern const char ct_data_names[];

typedef struct {
    GRegex *from;
    char *to;
} Rule;

typedef struct {
    GArray *each; /* Rule */
    GRegex *any;  /* which spares most names a trial of each */
} Rules;

typedef struct {
    GRegex *parts, *coroutine_parts, *libraries, *headers;
    Rules public_rules, same_rules;
} Knowledge;

static Rules read_rules(GKeyFile *file, const char *prefix)
{
    GArray *each = g_array_new(FALSE, FALSE, sizeof(Rule));
    g_autoptr(GString) any = g_string_new(NULL);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        if (!g_str_has_prefix(*group, prefix))
            continue;
        Rule rule = {ct_data_regex(file, *group, "from"), ct_data_value(file, *group, "to")};
        g_array_append_val(each, rule);
        g_string_append_printf(any, "%s%s", any->len ? "|" : "", g_regex_get_pattern(rule.from));
    }
    return (Rules){each, g_regex_new(any->str, G_REGEX_EXTENDED | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL)};
}

static void *load(void *unused G_GNUC_UNUSED)
{
    static Knowledge loaded;
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_names);
    loaded = (Knowledge){ct_data_regex(file, "compilers", "parts"),
                         ct_data_regex(file, "compilers", "coroutine_parts"),
                         ct_data_regex(file, "system", "libraries"),
                         ct_data_regex(file, "system", "headers"),
                         read_rules(file, "public "),
                         read_rules(file, "same ")};
    return &loaded;
}

static const Knowledge *knowledge(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load, NULL);
}

static char *rewrite(const Rules *rules, const char *name)
{
    bool is_matched = g_regex_match(rules->any, name, 0, NULL) && g_str_is_ascii(name);
    for (guint i = 0; is_matched && i < rules->each->len; i++) {
        const Rule *rule = &g_array_index(rules->each, Rule, i);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(rule->from, name, 0, &match))
            return g_match_info_expand_references(match, rule->to, NULL);
    }
    return g_strdup(name);
}

char *ct_public_name(const char *name)
{
    return rewrite(&knowledge()->public_rules, name);
}

static char *canonical_name(const char *name)
{
    g_autofree char *public_name = ct_public_name(name);
    return rewrite(&knowledge()->same_rules, public_name);
}

bool ct_names_are_synonyms(const char *left, const char *right)
{
    g_autofree char *a = canonical_name(left);
    g_autofree char *b = canonical_name(right);
    return g_str_equal(a, b);
}

bool ct_is_part_suffix(const char *word, bool after_mangled)
{
    return g_regex_match(knowledge()->parts, word, 0, NULL) ||
           (after_mangled && g_regex_match(knowledge()->coroutine_parts, word, 0, NULL));
}

bool ct_is_runtime_library(const char *path)
{
    return g_regex_match(knowledge()->libraries, path, 0, NULL);
}

bool ct_is_system_library(const char *path)
{
    return (ct_file_is_packaged(path) && strstr(path, ".so")) || ct_is_runtime_library(path);
}

bool ct_is_system_header(const char *path)
{
    return g_regex_match(knowledge()->headers, path, 0, NULL);
}
