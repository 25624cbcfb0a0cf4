#include "events/catalogue/category.h"

#include "base/data.h"
#include "base/error.h"
#include "base/suggest.h"
#include "events/entry.h"

typedef struct {
    GStrv aliases;
    GRegex *names;
    GRegex *except;
    GRegex *pmus;
} Category;

struct CtCategories {
    GStrv names;
    Category *each;
};

CtCategories *ct_categories_load(void)
{
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_categories);
    CtCategories *categories = g_new(CtCategories, 1);
    categories->names = g_key_file_get_groups(file, NULL);
    categories->each = g_new(Category, g_strv_length(categories->names));
    for (int i = 0; categories->names[i]; i++) {
        const char *name = categories->names[i];
        categories->each[i] =
            (Category){ct_data_words(file, name, "aliases"), ct_data_regex(file, name, "names"),
                       ct_data_regex(file, name, "except"), ct_data_regex(file, name, "pmus")};
    }
    return categories;
}

void ct_categories_free(CtCategories *categories)
{
    for (int i = 0; categories->names[i]; i++) {
        Category *category = &categories->each[i];
        g_strfreev(category->aliases);
        g_clear_pointer(&category->names, g_regex_unref);
        g_clear_pointer(&category->except, g_regex_unref);
        g_clear_pointer(&category->pmus, g_regex_unref);
    }
    g_strfreev(categories->names);
    g_free(categories->each);
    g_free(categories);
}

static int find_category(const CtCategories *categories, const char *name, GError **error)
{
    for (int i = 0; categories->names[i]; i++) {
        if (ct_same_letters(categories->names[i], name))
            return i;
        for (char **alias = categories->each[i].aliases; *alias; alias++)
            if (ct_same_letters(*alias, name))
                return i;
    }
    g_autofree char *sentence = ct_suggest(name, (const char *const *)categories->names);
    g_autofree char *list = g_strjoinv(", ", categories->names);
    ct_fail(error, CT_ERROR_USAGE, "there is no category '%s'.%s The categories are %s.", name, sentence,
            list);
    return -1;
}

GArray *ct_categories_choose(const CtCategories *categories, const char *const *lists, GError **error)
{
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(int));
    for (; *lists; lists++) {
        g_auto(GStrv) names = g_strsplit(**lists ? *lists : " ", ",", -1);
        for (char **name = names; *name; name++) {
            int index = find_category(categories, *name, error);
            if (index < 0)
                return NULL;
            g_array_append_val(chosen, index);
        }
    }
    return g_steal_pointer(&chosen);
}

static bool matches(const GRegex *regex, const char *text)
{
    return regex && g_regex_match(regex, text, 0, NULL);
}

static bool category_has(const CtCategories *categories, int index, const char *event, const char *pmu)
{
    const Category *category = &categories->each[index];
    g_autofree char *framed = g_strdelimit(g_strconcat("_", event, "_", NULL), "/,=", '_');
    g_autofree char *key = ct_name_key(framed);
    return (matches(category->names, key) && !matches(category->except, key)) || matches(category->pmus, pmu);
}

bool ct_categories_hold(const CtCategories *categories, const GArray *chosen, const char *event,
                        const char *pmu)
{
    for (unsigned i = 0; i < chosen->len; i++)
        if (category_has(categories, g_array_index(chosen, int, i), event, pmu))
            return true;
    return chosen->len == 0;
}

GStrv ct_categories_of(const CtCategories *categories, const char *event, const char *pmu)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (int i = 0; categories->names[i]; i++)
        if (category_has(categories, i, event, pmu))
            g_strv_builder_add(names, categories->names[i]);
    return g_strv_builder_end(names);
}

GStrv ct_categories_names(const CtCategories *categories)
{
    return g_strdupv(categories->names);
}
