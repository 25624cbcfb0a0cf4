#include "analysis/loops/routines.h"

#include <string.h>

#include "base/data.h"

typedef struct {
    const char *group;
    GRegex *calls;
    GRegex *helpers;
    GRegex *modules;
    GRegex *nameless;
    double instructions;
} Routine;

static void *load_routines(void *data G_GNUC_UNUSED)
{
    static Routine routines[CT_ROUTINE_NONE] = {{"math"}, {"allocation"}, {"copying"}};
    g_autoptr(GKeyFile) file = ct_data_load(ct_data_routines);
    for (Routine *routine = routines; routine < routines + CT_ROUTINE_NONE; routine++) {
        routine->calls = ct_data_regex(file, routine->group, "calls");
        routine->helpers = ct_data_regex(file, routine->group, "helpers");
        routine->modules = ct_data_regex(file, routine->group, "modules");
        routine->nameless = ct_data_regex(file, routine->group, "nameless");
        routine->instructions = g_key_file_get_double(file, routine->group, "instructions", NULL);
    }
    return routines;
}

static const Routine *routine_of(CtRoutineKind kind)
{
    static GOnce once = G_ONCE_INIT;
    return (const Routine *)g_once(&once, load_routines, NULL) + kind;
}

static bool matches(const GRegex *pattern, const char *text)
{
    return pattern && g_regex_match(pattern, text, 0, NULL);
}

static void *join_patterns(void *data G_GNUC_UNUSED)
{
    g_autoptr(GString) all = g_string_new("@");
    for (CtRoutineKind kind = 0; kind < CT_ROUTINE_NONE; kind++)
        g_string_append_printf(all, "|%s|%s", g_regex_get_pattern(routine_of(kind)->calls),
                               g_regex_get_pattern(routine_of(kind)->helpers));
    return g_regex_new(all->str, G_REGEX_EXTENDED | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
}

/* One search rules out nearly every function. */
static bool may_be_routine(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    return matches(g_once(&once, join_patterns, NULL), name);
}

CtRoutineKind ct_routine_called(const char *name)
{
    if (!may_be_routine(name) || strstr(name, "[simd]"))
        return CT_ROUTINE_NONE;
    g_autofree char *bare = g_strndup(name, strcspn(name, "@"));
    CtRoutineKind kind = 0;
    while (kind < CT_ROUTINE_NONE && !matches(routine_of(kind)->calls, bare))
        kind++;
    return kind;
}

CtRoutineKind ct_routine_served(const char *function)
{
    if (!may_be_routine(function))
        return CT_ROUTINE_NONE;
    for (CtRoutineKind kind = 0; kind < CT_ROUTINE_NONE; kind++)
        if (matches(routine_of(kind)->helpers, function))
            return kind;
    return ct_routine_called(function);
}

CtRoutineKind ct_routine_of_module(const char *module)
{
    CtRoutineKind kind = 0;
    while (kind < CT_ROUTINE_NONE && !matches(routine_of(kind)->modules, module))
        kind++;
    return kind;
}

bool ct_routine_may_be_nameless(const char *module)
{
    return matches(routine_of(CT_ROUTINE_COPYING)->nameless, module);
}

double ct_routine_least_instructions(CtRoutineKind kind)
{
    return routine_of(kind)->instructions;
}
