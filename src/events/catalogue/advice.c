#include "events/catalogue/advice.h"

#include "base/data.h"

const CtAdvicePart ct_advice_parts[CT_ADVICE_PARTS] = {
    {"counts", "What it counts"}, {"high", "A high value"},        {"causes", "Usual causes"},
    {"try", "What to try"},       {"misleads", "How it misleads"}, {"read", "Read more"},
};

GStrv ct_advice_for(const CtEntry *entry)
{
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_explanations);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        g_autoptr(GRegex) events = ct_data_regex(file, *group, "events");
        if (!events || !g_regex_match(events, entry->key, G_REGEX_MATCH_ANCHORED, NULL))
            continue;
        GStrv texts = g_new0(char *, CT_ADVICE_PARTS + 1);
        for (int i = 0; i < CT_ADVICE_PARTS; i++) {
            g_autofree char *text = ct_data_value(file, *group, ct_advice_parts[i].key);
            texts[i] = ct_data_value(file, "reading", text) ?: g_steal_pointer(&text);
        }
        return texts;
    }
    return NULL;
}
