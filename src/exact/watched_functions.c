#include "exact/watched_functions.h"

#include "base/data.h"

static void watch_group(CtSharedMemory *memory, GKeyFile *file, const char *group, CtWatchKind kind)
{
    g_auto(GStrv) names = g_key_file_get_keys(file, group, NULL, NULL);
    for (char **name = names; name && *name; name++) {
        CtWatchedFunction function = {.kind = kind};
        g_strlcpy(function.name, *name, sizeof function.name);
        g_auto(GStrv) arguments = ct_data_words(file, group, *name);
        for (size_t i = 0; i < G_N_ELEMENTS(function.arguments) && arguments[i]; i++)
            function.arguments[i] = g_ascii_digit_value(*arguments[i]);
        ct_shared_memory_watch(memory, &function);
    }
}

void ct_watch_markers(CtSharedMemory *memory)
{
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_markers);
    watch_group(memory, file, "begin", CT_WATCH_BEGIN);
    watch_group(memory, file, "end", CT_WATCH_END);
    watch_group(memory, file, "level", CT_WATCH_LEVEL);
    watch_group(memory, file, "any", CT_WATCH_ANY_MARKER);
}
