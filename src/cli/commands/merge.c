#include "result/merge.h"

#include "analysis/query/blame.h"
#include "analysis/runs/partial.h"
#include "base/error.h"
#include "base/notes.h"
#include "base/step.h"
#include "cli/commands.h"
#include "cli/measure/progress.h"
#include "cli/options/inputs.h"
#include "cli/options/output.h"
#include "cli/process/job.h"
#include "cli/terminal/messages.h"
#include "import/import.h"

static const CtOption options[] = {
    {"output", 'o', "FILE", "Where to write the result (" CT_DEFAULT_RESULT ")"},
    {"symfs", 0, "DIR", "For perf.data files: look for the recorded machine's binaries under this folder"},
    {0},
};

static bool merge_all(char *const *paths, const char *symfs, CtWriter *writer, GPtrArray *notes,
                      GError **error)
{
    g_auto(CtStep) step = ct_step_begin("merging");
    g_autoptr(CtMerge) merge = ct_merge_new(writer);
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    g_autoptr(GPtrArray) partial = ct_notes_new();
    for (guint done = 0, count = g_strv_length((char **)paths); *paths; paths++) {
        ct_step_advance(&step, done++, count);
        g_autoptr(CtResult) result = ct_import_open(&(CtImport){*paths, symfs, .sources = true}, error);
        if (!result || !ct_merge_add(merge, result, error))
            return false;
        ct_jobs_add(jobs, result, done);
        ct_partial_add_reasons(result, partial);
        ct_partial_add_lost_samples(result, partial);
    }
    ct_jobs_add_notes(jobs, 1, notes);
    ct_jobs_add_missing(jobs, partial);
    ct_partial_add_note(partial, notes);
    return ct_writer_publish(writer, error);
}

static int run_merge(const CtArguments *arguments, GError **error)
{
    char *const *operands = ct_arguments_operands(arguments);
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_auto(GStrv) paths =
        operands[0] ? ct_inputs_choose((const char *const *)operands, notes) : ct_inputs_newest_job(notes);
    if (!paths[0]) {
        ct_fail(error, CT_ERROR_USAGE,
                "there is nothing to merge. Give the results, as in: "
                "clocktick merge -o job.ctk clocktick.*.ctk");
        return 0;
    }
    const char *path = ct_arguments_value(arguments, "output", ct_job_default_result());
    g_autoptr(CtWriter) writer =
        ct_output_writer(path, (const char *const *)(operands[0] ? operands : paths), error);
    if (!writer || !merge_all(paths, ct_arguments_value(arguments, "symfs", NULL), writer, notes, error))
        return 0;
    g_clear_pointer(&writer, ct_writer_free);
    if (!paths[1]) /* summaries are of one event, and a job's are too many */
        ct_summarise_result(path);
    ct_say_notes(notes);
    g_autofree char *next = ct_view_command("report", path);
    ct_say("merged %u result%s into %s. Next: %s", g_strv_length(paths), paths[1] ? "s" : "", path, next);
    return 0;
}

const CtCommand ct_merge_command = {
    .name = "merge",
    .topic = "clusters",
    .summary = "Join results, such as those of a parallel job's ranks, into one",
    .usage = "[-o FILE] RESULT...",
    .examples = "  mpirun -n 4 clocktick record -- ./model\n"
                "  clocktick merge -o job.ctk clocktick.*.ctk\n",
    .options = {options},
    .run = run_merge,
};
