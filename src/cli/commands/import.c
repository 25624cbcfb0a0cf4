#include "import/import.h"

#include "analysis/query/blame.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/measure/progress.h"
#include "cli/options/output.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"

static const CtOption options[] = {
    {"output", 'o', "FILE", "Where to write the result (" CT_DEFAULT_RESULT ")"},
    {"symfs", 0, "DIR", "Look for the recorded machine's binaries under this folder"},
    {"source-path", 0, "DIR", "Also look for source files under this folder; may be repeated"},
    {"no-sources", 0, NULL, "Leave source text out of the result"},
    {"input", 'i', "FILE", NULL},
    {0},
};

static int run_import(const CtArguments *arguments, GError **error)
{
    char *const *operands = ct_arguments_operands(arguments);
    CtImport import = {
        .path = operands[0] ?: ct_arguments_value(arguments, "input", "perf.data"),
        .symfs = ct_arguments_value(arguments, "symfs", NULL),
        .sources = !ct_arguments_has(arguments, "no-sources"),
        .source_path = ct_arguments_values(arguments, "source-path"),
    };
    if (operands[0] && operands[1]) {
        ct_fail(error, CT_ERROR_USAGE,
                "import takes one file, and -o names the result. 'clocktick merge' joins several.");
        return 0;
    }
    if (!ct_arguments_check_folders(arguments, "source-path", error))
        return 0;
    const char *path = ct_arguments_value(arguments, "output", ct_job_default_result());
    g_autoptr(CtWriter) writer = ct_output_writer(path, (const char *[]){import.path, NULL}, error);
    if (!writer || !ct_import(&import, writer, error) || !ct_writer_publish(writer, error))
        return 0;
    ct_say_notes(ct_writer_notes(writer));
    g_clear_pointer(&writer, ct_writer_free);
    ct_summarise_result(path);
    g_autofree char *next = ct_view_command("report", path);
    ct_say("imported %s to %s. Next: %s", import.path, path, next);
    return 0;
}

const CtCommand ct_import_command = {
    .name = "import",
    .topic = "import",
    .summary = "Make a result from a perf.data file or the output of perf stat",
    .usage = "[PERF_FILE] [OPTIONS]",
    .examples = "  clocktick import perf.data -o run.ctk\n"
                "  clocktick import node7.data --symfs node7-root -o node7.ctk\n"
                "  perf record -o - ./model | clocktick import -\n",
    .options = {options},
    .run = run_import,
};
