#include "events/models/model.h"

#include <inttypes.h>
#include <string.h>

#include "base/data.h"
#include "base/error.h"
#include "base/suggest.h"

/* Places in "0x00000000410fd0c0". */
enum {
    MIDR_VARIANT_DIGIT = 12,
    MIDR_REVISION_DIGIT = 17,
};

static void model_free(void *data)
{
    CtModel *model = data;
    char *strings[] = {model->name,   model->title,  model->ids,   model->table,
                       model->libpfm, model->uncore, model->events};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_strfreev(model->wrong);
    g_strfreev(model->aliases);
    g_free(model);
}

static char *value_or(GKeyFile *file, const char *group, const char *key, const char *fallback)
{
    return ct_data_value(file, group, key) ?: g_strdup(fallback);
}

static const char *vendor_of(const CtModel *model)
{
    if (g_str_has_prefix(model->ids, "GenuineIntel"))
        return "intel";
    if (g_str_has_prefix(model->ids, "AuthenticAMD"))
        return "amd";
    return *model->table ? "arm" : "";
}

/* `table` and `ids` are for a model that the file does not have. */
static CtModel *add_model(GPtrArray *models, GKeyFile *file, const char *name, const char *table,
                          const char *ids)
{
    CtModel *model = g_new(CtModel, 1);
    *model = (CtModel){
        .name = g_strdup(name),
        .title = value_or(file, name, "title", name),
        .ids = value_or(file, name, "ids", ids),
        .table = value_or(file, name, "table", table),
        .libpfm = value_or(file, name, "libpfm", ""),
        .uncore = value_or(file, name, "uncore", ""),
        .events = value_or(file, name, "events", ""),
        .wrong = ct_data_words(file, name, "wrong"),
        .aliases = ct_data_words(file, name, "aliases"),
    };
    model->vendor = vendor_of(model);
    g_ptr_array_add(models, model);
    return model;
}

GPtrArray *ct_models_load(const CtStore *store)
{
    GPtrArray *models = g_ptr_array_new_with_free_func(model_free);
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_cpus);
    g_auto(GStrv) names = g_key_file_get_groups(file, NULL);
    for (char **name = names; *name; name++)
        add_model(models, file, *name, "", "");
    const GArray *uses = ct_store_uses(store);
    for (unsigned i = 0; i < uses->len; i++) {
        const CtTableUse *use = &g_array_index(uses, CtTableUse, i);
        bool is_named = false;
        for (unsigned j = 0; j < models->len; j++) {
            CtModel *model = models->pdata[j];
            if (g_str_equal(model->table, use->table))
                is_named = model->is_imported = true;
        }
        if (!is_named)
            add_model(models, file, use->table, use->table, use->ids)->is_imported = true;
    }
    return models;
}

/* An Arm id with all its 16 digits, or any other as it is. */
static char *full_id(const char *id)
{
    guint64 midr;
    if (g_ascii_strncasecmp(id, "0x", 2) == 0 &&
        g_ascii_string_to_unsigned(id + 2, 16, 0, G_MAXUINT32, &midr, NULL))
        return g_strdup_printf("0x%016" PRIx64, midr);
    return g_strdup(id);
}

char *ct_cpu_id_pattern(const char *id)
{
    char *pattern = full_id(id);
    if (g_str_has_prefix(pattern, "0x") && strlen(pattern) == MIDR_REVISION_DIGIT + 1)
        pattern[MIDR_VARIANT_DIGIT] = pattern[MIDR_REVISION_DIGIT] = '.';
    return pattern;
}

bool ct_cpu_id_matches(const char *ids, const char *id)
{
    g_autofree char *pattern = g_strdup_printf("^(?:%s)(?:-[0-9A-F]+)?$", ids);
    g_autofree char *full = full_id(id);
    return *ids && g_regex_match_simple(pattern, full, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

const CtModel *ct_models_find_id(const GPtrArray *models, const CtStore *store, const char *id)
{
    /* The imported tables may be newer than data/cpus.ini, so their word comes first. */
    const GArray *uses = ct_store_uses(store);
    const char *table = NULL;
    for (unsigned i = 0; i < uses->len && !table; i++)
        if (ct_cpu_id_matches(g_array_index(uses, CtTableUse, i).ids, id))
            table = g_array_index(uses, CtTableUse, i).table;
    const CtModel *with_table = NULL;
    for (unsigned i = 0; i < models->len; i++) {
        const CtModel *model = models->pdata[i];
        if (table && !g_str_equal(model->table, table))
            continue;
        if (ct_cpu_id_matches(model->ids, id))
            return model;
        with_table = table ? model : NULL;
    }
    return with_table;
}

static bool is_called(const CtModel *model, const char *name)
{
    const char *names[] = {model->name, model->title, strchr(model->title, ' ') ?: "", model->table,
                           model->libpfm};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (*names[i] && ct_same_letters(names[i], name))
            return true;
    for (char **alias = model->aliases; *alias; alias++)
        if (ct_same_letters(*alias, name))
            return true;
    return false;
}

const CtModel *ct_models_find(const GPtrArray *models, const CtStore *store, const char *name, GError **error)
{
    CtSuggestion suggestion = {.typed = name};
    for (unsigned i = 0; i < models->len; i++) {
        const CtModel *model = models->pdata[i];
        if (is_called(model, name))
            return model;
        ct_suggestion_offer(&suggestion, model->name);
    }
    const CtModel *model = ct_models_find_id(models, store, name);
    g_autofree char *sentence = ct_suggestion_sentence(&suggestion);
    if (!model)
        ct_fail(error, CT_ERROR_USAGE,
                "no table knows a CPU called '%s'.%s 'clocktick events --cpus' lists them.", name, sentence);
    return model;
}
