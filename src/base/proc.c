#include "base/proc.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

char *ct_proc_read(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *relative = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *path = g_strconcat("/proc/", relative, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

int64_t ct_kernel_number(const char *path, int64_t fallback)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && *text ? g_ascii_strtoll(text, NULL, 10) : fallback;
}

static bool has_ended(int32_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root", tid);
    char first;
    return readlink(path, &first, sizeof first) < 0 && (errno == ENOENT || errno == ESRCH);
}

int32_t ct_proc_live_thread(int32_t pid)
{
    if (!has_ended(pid))
        return pid;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int32_t tid = g_ascii_strtoll(name, NULL, 10);
        if (!has_ended(tid))
            return tid;
    }
    return 0;
}
