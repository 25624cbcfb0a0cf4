/* An input is vtl's command line, with a tab after each word, and also a file of OPTS. */
#include "cli/vtl/line.h"
#include "support.h"

static void try_opts(const char *text)
{
    GError *error = NULL;
    g_autoptr(CtVtlOpts) opts = ct_vtl_opts_parse(text, &error);
    if (!fuzz_check(opts, &error))
        return;
    g_assert(opts->events->len <= CT_VTL_EVENT_LIMIT);
    for (guint i = 0; i < opts->events->len; i++)
        g_assert(*g_array_index(opts->events, CtVtlEvent, i).name);
}

/* An activity is kept as text, and read again whenever it is run. */
static void check_kept(const CtVtlLine *line)
{
    g_autofree char *text = ct_vtl_line_text(line);
    g_auto(GStrv) words = NULL;
    bool split = g_shell_parse_argv(text, NULL, &words, NULL);
    g_assert(split);
    g_autoptr(CtVtlLine) again = ct_vtl_line_parse((const char *const *)words, NULL);
    g_assert(again && again->verb == line->verb && g_strcmp0(again->name, line->name) == 0);
    for (int id = 0; id < CT_VTL_OPTION_COUNT; id++)
        g_assert(g_strcmp0(again->values[id], line->values[id]) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    try_opts(text);

    g_auto(GStrv) words = g_strsplit(text, "\t", -1);
    GError *error = NULL;
    g_autoptr(CtVtlLine) line = ct_vtl_line_parse((const char *const *)words, &error);
    if (fuzz_check(line, &error) && line->verb == CT_VTL_ACTIVITY)
        check_kept(line);
    return 0;
}
