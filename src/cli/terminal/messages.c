#include "cli/terminal/messages.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/terminal/busy.h"

void ct_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = ct_text_printable_lines(message);
    ct_busy_hold();
    fprintf(stderr, "%s: %s\n", g_get_prgname(), safe);
    ct_busy_release();
}

void ct_say_notes(const GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++)
        ct_say("note: %s", (const char *)notes->pdata[i]);
}
