#include "events/host/sysfs.h"

#include <string.h>

#include "base/order.h"

char *ct_sysfs_path(const char *relative)
{
    return g_build_filename(g_getenv("CLOCKTICK_SYSFS") ?: "/sys", relative, NULL);
}

G_GNUC_PRINTF(1, 0) static char *format_path(const char *format, va_list values)
{
    g_autofree char *relative = g_strdup_vprintf(format, values);
    return ct_sysfs_path(relative);
}

char *ct_sysfs_read(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *path = format_path(format, values);
    va_end(values);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

GStrv ct_sysfs_list(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *path = format_path(format, values);
    va_end(values);
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, ct_compare_numbered);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}
