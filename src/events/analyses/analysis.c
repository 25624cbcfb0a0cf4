/* Finds an analysis's text: compiled in, in the user's folder, or at a path. */
#include "events/analyses/analysis.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/order.h"
#include "base/suggest.h"

#define SUFFIX ".ini"

enum {
    SIZE_LIMIT_KIB = 256,
};

extern const char ct_data_analysis_stalls[], ct_data_analysis_frontend[], ct_data_analysis_uops[],
    ct_data_analysis_topdown[], ct_data_analysis_bandwidth[], ct_data_analysis_isa[],
    ct_data_analysis_cache[], ct_data_analysis_tlb[], ct_data_analysis_branch[], ct_data_analysis_numa[];

extern const char ct_data_simulated_stalls[], ct_data_simulated_bandwidth[], ct_data_simulated_cache[];

static const struct {
    const char *name;
    const char *text;
} built_in[] = {
    {"stalls", ct_data_analysis_stalls},       {"frontend", ct_data_analysis_frontend},
    {"uops", ct_data_analysis_uops},           {"topdown", ct_data_analysis_topdown},
    {"bandwidth", ct_data_analysis_bandwidth}, {"isa", ct_data_analysis_isa},
    {"cache", ct_data_analysis_cache},         {"tlb", ct_data_analysis_tlb},
    {"branch", ct_data_analysis_branch},       {"numa", ct_data_analysis_numa},
};

static const char *built_in_text(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        if (g_ascii_strcasecmp(built_in[i].name, name) == 0)
            return built_in[i].text;
    return NULL;
}

const char *ct_analysis_built_in(size_t index)
{
    return index < G_N_ELEMENTS(built_in) ? built_in[index].name : NULL;
}

static char *user_folder(void)
{
    return g_build_filename(g_get_user_config_dir(), "clocktick", "analyses", NULL);
}

static char *without_suffix(const char *path)
{
    char *name = g_path_get_basename(path);
    if (g_str_has_suffix(name, SUFFIX))
        name[strlen(name) - strlen(SUFFIX)] = '\0';
    return name;
}

GStrv ct_analysis_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        g_ptr_array_add(names, g_strdup(built_in[i].name));
    g_ptr_array_add(names, g_strdup(CT_PARALLEL_ANALYSIS));
    guint own = names->len;
    g_autofree char *folder = user_folder();
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *file; files && (file = g_dir_read_name(files));) {
        g_autofree char *name = without_suffix(file);
        if (*file != '.' && g_str_has_suffix(file, SUFFIX) &&
            !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    qsort(names->pdata + own, names->len - own, sizeof(char *), ct_compare_strings);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

char *ct_analysis_split_name(const char *typed, char **pmu)
{
    bool has_pmu = g_regex_match_simple("^cpu_[a-z]+/.+/$", typed, G_REGEX_RAW, 0);
    const char *slash = strchr(typed, '/');
    if (pmu)
        *pmu = has_pmu ? g_strndup(typed, slash - typed) : NULL;
    return has_pmu ? g_strndup(slash + 1, strlen(slash + 1) - 1) : g_strdup(typed);
}

/* NULL unless the name means a file. */
static char *path_of(const char *name)
{
    if (strchr(name, '/') || g_str_has_suffix(name, SUFFIX))
        return g_strdup(name);
    g_autofree char *folder = user_folder();
    g_autofree char *path = g_strconcat(folder, "/", name, SUFFIX, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

bool ct_analysis_is_parallel(const char *name)
{
    if (!name || g_ascii_strcasecmp(name, CT_PARALLEL_ANALYSIS) != 0)
        return false;
    g_autofree char *users_own = path_of(name);
    return !users_own;
}

static bool read_file(const char *path, char **text, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return ct_fail_errno(error, "cannot read the analysis %s", path);
    if (!S_ISREG(status.st_mode))
        return ct_fail(error, CT_ERROR_INPUT, "the analysis %s is not an ordinary file.", path);
    if (status.st_size > SIZE_LIMIT_KIB << 10)
        return ct_fail(error, CT_ERROR_INPUT, "%s is over %d KiB, the limit for an analysis.", path,
                       SIZE_LIMIT_KIB);
    size_t size;
    if (!g_file_get_contents(path, text, &size, error))
        return false;
    return g_utf8_validate_len(*text, size, NULL) ||
           ct_fail(error, CT_ERROR_INPUT, "the analysis %s is not UTF-8 text. Save it as that.", path);
}

static void refuse_name(const char *name, GError **error)
{
    g_auto(GStrv) names = ct_analysis_names();
    g_autofree char *sentence = ct_suggest(name, (const char *const *)names);
    g_autofree char *list = g_strjoinv(", ", names);
    ct_fail(error, CT_ERROR_USAGE,
            "there is no analysis '%s'.%s The analyses are %s; 'clocktick analyses' describes them. For a "
            "file of your own, give its path, as in ./mine.ini.",
            name, sentence, list);
}

CtAnalysis *ct_analysis_load(const char *name, GError **error)
{
    g_autofree char *bare = ct_analysis_split_name(name, NULL);
    g_autofree char *path = path_of(bare);
    if (path) {
        g_autofree char *text = NULL;
        g_autofree char *stem = without_suffix(path);
        return read_file(path, &text, error) ? ct_analysis_parse(stem, path, text, error) : NULL;
    }
    g_autofree char *lower = g_ascii_strdown(bare, -1);
    if (built_in_text(lower))
        return ct_analysis_parse(lower, NULL, built_in_text(lower), error);
    if (ct_analysis_is_parallel(bare))
        ct_fail(error, CT_ERROR_USAGE,
                "the analysis parallel rests on call stacks, and not on counts. 'clocktick record --analysis "
                "parallel' makes it.");
    else
        refuse_name(bare, error);
    return NULL;
}

CtAnalysis *ct_analysis_load_simulated(const char *name)
{
    static const struct {
        const char *name;
        const char *text;
    } forms[] = {
        {"stalls", ct_data_simulated_stalls},
        {"bandwidth", ct_data_simulated_bandwidth},
        {"cache", ct_data_simulated_cache},
    };
    g_autofree char *path = path_of(name);
    for (size_t i = 0; !path && i < G_N_ELEMENTS(forms); i++)
        if (g_ascii_strcasecmp(forms[i].name, name) == 0)
            return ct_analysis_parse(forms[i].name, NULL, forms[i].text, NULL);
    return NULL;
}

int ct_analysis_find(const CtAnalysis *analysis, guint count, const char *name)
{
    while (count-- > 0)
        if (g_str_equal(((const CtQuantity *)analysis->quantities->pdata[count])->name, name))
            return count;
    return -1;
}

const char *ct_placeholder_formula(const char *placeholder)
{
    bool has_prefix = g_str_has_prefix(placeholder, CT_PLACEHOLDER_ROWS) ||
                      g_str_has_prefix(placeholder, CT_PLACEHOLDER_PEAK);
    return has_prefix ? strchr(placeholder, ' ') + 1 : placeholder;
}
