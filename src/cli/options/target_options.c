#include "cli/options/target_options.h"

#include "base/error.h"
#include "base/number.h"
#include "events/host/pmu.h"
#include "markers/command_search.h"

const CtOption ct_target_options[] = {
    {"pid", 'p', "PID,...", "A running process, with its threads and future children"},
    {"tid", 't', "TID,...", "A running thread alone"},
    {"all-cpus", 'a', NULL, "Everything that runs, on every CPU"},
    {"cpus", 'C', "CPUS", "Everything that runs on these CPUs, such as 0-3,8"},
    {"delay", 0, "SECS", "Wait this long before measuring"},
    {"paused", 0, NULL, "Collect nothing until the command calls clocktick_resume"},
    {"itt", 0, NULL, "Follow VTune's ITT markers in scripts and libraries too"},
    {"duration", 'd', "SECS", "Stop after this long, and terminate a launched command"},
    {"dry-run", 0, NULL, "Show what would be measured, and run nothing"},
    {0},
};

static bool parse_ids(const CtArguments *arguments, const char *option, GArray *ids, GError **error)
{
    g_autofree char *list = g_strjoinv(",", (char **)ct_arguments_values(arguments, option));
    g_auto(GStrv) words = g_strsplit_set(list, ", \n", 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool valid = *words != NULL;
    for (char **word = words; valid && *word; word++) {
        guint64 number = 0;
        valid = g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT, &number, NULL);
        int id = number;
        if (valid && g_hash_table_add(seen, GINT_TO_POINTER(id)))
            g_array_append_val(ids, id);
    }
    return valid ||
           ct_fail(error, CT_ERROR_USAGE,
                   "--%s takes ids such as 1234 or 1234,1240, not '%s'. 'pgrep NAME' finds a program's.",
                   option, list);
}

static bool parse_scope(const CtArguments *arguments, CtTarget *target, GError **error)
{
    bool by_pid = ct_arguments_has(arguments, "pid");
    bool by_tid = ct_arguments_has(arguments, "tid");
    const char *cpus = ct_arguments_value(arguments, "cpus", NULL);
    bool by_cpu = cpus || ct_arguments_has(arguments, "all-cpus");
    if (by_pid + by_tid + by_cpu > 1)
        return ct_fail(error, CT_ERROR_USAGE,
                       "give only one of -p, -t, and -a or -C: each is a whole target.");
    if (by_pid || by_tid) {
        target->kind = by_pid ? CT_TARGET_PROCESSES : CT_TARGET_THREADS;
        target->ids = g_array_new(false, false, sizeof(int));
        return parse_ids(arguments, by_pid ? "pid" : "tid", target->ids, error);
    }
    target->kind = by_cpu ? CT_TARGET_CPUS : CT_TARGET_COMMAND;
    if (cpus && (!(target->ids = ct_parse_ranges(cpus)) || target->ids->len == 0))
        return ct_fail(error, CT_ERROR_USAGE, "-C takes a list of CPUs such as 0-3,8, not '%s'.", cpus);
    return true;
}

bool ct_target_from_arguments(const CtArguments *arguments, CtTarget *target, GError **error)
{
    char *const *operands = ct_arguments_operands(arguments);
    *target = (CtTarget){.command = operands[0] ? operands : NULL};
    if (!parse_scope(arguments, target, error) ||
        !ct_arguments_seconds(arguments, "delay", &target->delay, error))
        return false;
    target->starts_paused = ct_arguments_has(arguments, "paused");
    target->has_itt = ct_arguments_has(arguments, "itt");
    target->has_pcontrol =
        target->starts_paused && target->command && ct_command_imports_pcontrol(target->command);
    if ((target->starts_paused || target->has_itt) && target->kind != CT_TARGET_COMMAND &&
        !ct_target_takes_markers(target))
        return ct_fail(
            error, CT_ERROR_USAGE,
            "--%s needs a command after --, and no -p or -t: markers reach only the clocktick that "
            "started their program.",
            target->starts_paused ? "paused" : "itt");
    const char *duration = ct_arguments_value(arguments, "duration", "0");
    if (g_ascii_isalpha(*duration) || strchr(duration, '/') ||
        g_strv_contains((const char *[]){"--", "-d", NULL}, duration))
        return ct_fail(error, CT_ERROR_USAGE,
                       "-d is --duration, which takes seconds, such as 2, 0.5, 500ms or 10m, not '%s'. For "
                       "the cache events of "
                       "perf stat's -d, use --analysis cache.",
                       duration);
    if (!ct_arguments_seconds(arguments, "duration", &target->duration, error))
        return false;
    if (ct_arguments_has(arguments, "duration") && target->duration == 0)
        return ct_fail(error, CT_ERROR_USAGE, "-d must be more than 0 seconds. Leave it out for no limit.");
    if (target->kind == CT_TARGET_COMMAND && !target->command && !ct_arguments_has(arguments, "dry-run"))
        return ct_fail(error, CT_ERROR_USAGE,
                       "there is nothing to measure. Give a command after --, a process with -p PID, or -a "
                       "for the whole machine.");
    return true;
}
