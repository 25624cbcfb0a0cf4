#include "events/entry.h"

#include <string.h>

char *ct_name_key(const char *name)
{
    char *key = g_strdup(name);
    for (char *c = key; *c; c++)
        *c = strchr(".:- ", *c) ? '_' : g_ascii_toupper(*c);
    return key;
}

bool ct_key_is_in(const char *key, const char *family)
{
    if (!family)
        return true;
    size_t length = strlen(family);
    return strncmp(key, family, length) == 0 && (key[length] == '\0' || key[length] == '_');
}

bool ct_same_letters(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " -_");
        b += strspn(b, " -_");
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return !*a && !*b;
    }
}

GPtrArray *ct_entries_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

/* The strings follow the entry in one allocation, since a CPU has thousands. */
void ct_entries_add(GPtrArray *entries, const CtEntry *entry)
{
    CtEntry copy = *entry;
    g_autofree char *key = copy.key ? NULL : ct_name_key(copy.name);
    copy.key = copy.key ?: key;
    const char **strings[] = {&copy.name,        &copy.key,      &copy.pmu,      &copy.definition,
                              &copy.description, &copy.details,  &copy.counters, &copy.errata,
                              &copy.scale_unit,  &copy.threshold};
    size_t size = sizeof copy;
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        size += strlen(*strings[i] ?: "") + 1;
    CtEntry *packed = g_malloc(size);
    char *next = (char *)(packed + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        char *start = next;
        next = stpcpy(start, *strings[i] ?: "") + 1;
        *strings[i] = start;
    }
    *packed = copy;
    g_ptr_array_add(entries, packed);
}

bool ct_entry_is_core(const CtEntry *entry)
{
    return g_str_equal(entry->pmu, "cpu") || g_str_has_prefix(entry->pmu, "cpu_");
}

bool ct_is_sampling_pmu(const char *name)
{
    static const char *const samplers[] = {"software", "tracepoint", "breakpoint", "kprobe",
                                           "uprobe",   "ibs_op",     "ibs_fetch",  NULL};
    return g_strv_contains(samplers, name);
}

bool ct_entry_can_sample(const CtEntry *entry)
{
    return !entry->is_metric && (ct_entry_is_core(entry) || ct_is_sampling_pmu(entry->pmu));
}

double ct_entry_scale(const CtEntry *entry, const char **unit)
{
    char *end;
    double scale = g_ascii_strtod(entry->scale_unit, &end);
    *unit = end + (*end == ' ');
    return end == entry->scale_unit ? 1 : scale;
}
