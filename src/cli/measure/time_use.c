#include "cli/measure/time_use.h"

#include "analysis/tally/time_use.h"
#include "base/notes.h"
#include "cli/terminal/messages.h"

void ct_say_time_use(const char *path)
{
    g_autoptr(CtResult) result = ct_result_open(path, NULL);
    CtTimeUse use = {0};
    for (CtId run = 1; result && run <= ct_result_count(result, CT_RUNS); run++)
        ct_time_use_add(&use, result, run, 0, G_MAXUINT64);
    g_autoptr(GPtrArray) notes = ct_notes_new();
    ct_time_use_add_notes(&use, notes);
    ct_say_notes(notes);
}
