#include "result/upgrade.h"

/* Version 1 kept the delay as the last of a run's literals. */
static const char delay_term[] = ",delay_ns=";

void ct_upgrade_runs(GArray *rows, GStringChunk *strings)
{
    for (CtId id = 1; id < rows->len; id++) {
        CtRun *run = &g_array_index(rows, CtRun, id);
        const char *term = strstr(run->literals, delay_term);
        if (!term)
            continue;
        run->delay = g_ascii_strtoull(term + strlen(delay_term), NULL, 10);
        run->literals = g_string_chunk_insert_len(strings, run->literals, term - run->literals);
    }
}
