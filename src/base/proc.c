#include "base/proc.h"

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
