#include "collect/os/cgroup.h"

#include <math.h>
#include <string.h>

#include "base/proc.h"
#include "events/host/sysfs.h"

/* The folders under /sys of this process's groups for a controller and of all above them, in both versions. A
 * container may have its own group mounted at the top, and then lacks the others. */
static GPtrArray *group_folders(const char *controller)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = ct_proc_read("self/cgroup");
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (*controllers && !g_strv_contains((const char *const *)controllers, controller))
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_ptr_array_add(folders,
                            g_build_filename("fs/cgroup", *controllers ? controller : "", fields[2], NULL));
        }
    }
    return folders;
}

/* The number that follows `label` in a file. NAN if there is none, as for "max" or -1. */
static double number_after(const char *folder, const char *file, const char *label)
{
    g_autofree char *text = ct_sysfs_read("%s/%s", folder, file);
    const char *at = text ? strstr(text, label) : NULL;
    return at && g_ascii_isdigit(at[strlen(label)]) ? g_ascii_strtod(at + strlen(label), NULL) : NAN;
}

static double number_in(const char *folder, const char *file)
{
    return number_after(folder, file, "");
}

double ct_cgroup_cpu_quota(void)
{
    g_autoptr(GPtrArray) folders = group_folders("cpu");
    double quota = INFINITY;
    for (guint i = 0; i < folders->len; i++) {
        const char *folder = folders->pdata[i];
        quota = fmin(quota, number_in(folder, "cpu.max") / number_after(folder, "cpu.max", " "));
        quota = fmin(quota, number_in(folder, "cpu.cfs_quota_us") / number_in(folder, "cpu.cfs_period_us"));
    }
    return quota;
}

uint64_t ct_cgroup_memory_room(void)
{
    g_autoptr(GPtrArray) folders = group_folders("memory");
    double room = INFINITY;
    for (guint i = 0; i < folders->len; i++) {
        const char *folder = folders->pdata[i];
        double limit = fmin(fmin(number_in(folder, "memory.max"), number_in(folder, "memory.high")),
                            number_in(folder, "memory.limit_in_bytes"));
        double used = fmax(number_in(folder, "memory.current"), number_in(folder, "memory.usage_in_bytes"));
        /* The kernel drops such pages of files before it refuses anything. */
        double spare = fmax(number_after(folder, "memory.stat", "\ninactive_file "),
                            number_after(folder, "memory.stat", "\ntotal_inactive_file "));
        room = fmin(room, limit - fmax(used - fmax(spare, 0), 0));
    }
    return room < (double)G_MAXINT64 ? (uint64_t)fmax(room, 0) : UINT64_MAX;
}
