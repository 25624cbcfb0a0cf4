#include "base/notes.h"

GPtrArray *ct_notes_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void ct_notes_add(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
        g_ptr_array_add(notes, g_steal_pointer(&note));
}

void ct_notes_extend(GPtrArray *notes, const GPtrArray *more)
{
    for (guint i = 0; i < more->len; i++)
        ct_notes_add(notes, "%s", (const char *)more->pdata[i]);
}
