#include "events/models/pmu_formats.h"

#include "base/data.h"

char *ct_pmu_formats_pmu_of_unit(GKeyFile *pmus, const char *unit)
{
    g_autofree char *lower = g_ascii_strdown(unit, -1);
    return ct_data_value(pmus, "units", lower) ?: g_strconcat("uncore", *lower ? "_" : "", lower, NULL);
}

static char *find_format(GKeyFile *pmus, const CtModel *model, const char *pmu, bool is_core,
                         const char *field)
{
    const char *groups[][2] = {
        {model->name, pmu},
        {model->vendor, pmu},
        {model->vendor, is_core ? "core" : "uncore"},
    };
    char *format = g_strdup(ct_format_of_whole_word(field));
    for (size_t i = 0; i < G_N_ELEMENTS(groups) && !format; i++) {
        g_autofree char *group = g_strconcat(groups[i][0], " ", groups[i][1], NULL);
        format = ct_data_value(pmus, group, field);
    }
    return format;
}

char *ct_pmu_formats_format(const CtModel *model, const char *pmu, bool is_core, const char *field)
{
    g_autoptr(GKeyFile) pmus = ct_data_load(ct_data_pmus);
    return find_format(pmus, model, pmu, is_core, field);
}

bool ct_pmu_formats_place(GKeyFile *pmus, const CtModel *model, const CtEntry *entry, const char *terms,
                          uint64_t config[CT_CONFIG_WORDS])
{
    g_autoptr(GPtrArray) parsed = ct_terms_parse(terms);
    for (unsigned i = 0; i < parsed->len; i++) {
        const CtTerm *term = parsed->pdata[i];
        if (g_str_has_prefix(term->key, "filter_"))
            continue;
        g_autofree char *format = find_format(pmus, model, entry->pmu, ct_entry_is_core(entry), term->key);
        if (!format || !ct_format_place(format, term, config, NULL))
            return false;
    }
    return true;
}
