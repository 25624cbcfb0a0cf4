/* `vtl`, the old VTune's command line. docs/vtl.md says what each part of it becomes. */
#include <stdio.h>

#include "cli/help/manual.h"
#include "cli/process/program.h"
#include "cli/process/standby.h"
#include "cli/vtl/verbs.h"

static int show_help(CtVtlLine *line G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(CtManual) manual = ct_manual_of_vtl();
    ct_manual_print_help(manual);
    return 0;
}

static int show_version(CtVtlLine *line G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    puts("vtl (clocktick) " CT_VERSION);
    return 0;
}

static int (*const verbs[CT_VTL_VERB_COUNT])(CtVtlLine *, GError **) = {
    [CT_VTL_ACTIVITY] = ct_vtl_activity, [CT_VTL_RUN] = ct_vtl_run,       [CT_VTL_SHOW] = ct_vtl_show,
    [CT_VTL_DELETE] = ct_vtl_delete,     [CT_VTL_QUERY] = ct_vtl_query,   [CT_VTL_VIEW] = ct_vtl_view,
    [CT_VTL_HELP] = show_help,           [CT_VTL_VERSION] = show_version,
};

int main(int argc, char **argv)
{
    ct_standby_if_asked(argv);
    g_autoptr(GError) error = NULL;
    g_autoptr(CtVtlLine) line = ct_vtl_line_parse((const char *const *)argv + (argc > 0), &error);
    bool runs_program = line && line->runs;
    ct_program_begin("vtl", runs_program);
    int status = line ? verbs[line->verb](line, &error) : 0;
    return ct_program_end(status, runs_program, &error);
}
