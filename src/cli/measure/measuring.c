#include "cli/measure/measuring.h"

#include <glib/gstdio.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/notes.h"
#include "collect/doctor/trial.h"
#include "collect/os/rank.h"
#include "collect/perf/group_trial.h"
#include "collect/perf/perf.h"
#include "collect/sample/plan.h"
#include "events/analyses/select.h"
#include "events/catalogue/catalogue.h"
#include "events/models/capacity.h"
#include "events/schedule/schedule.h"

const CtOption ct_measuring_options[] = {
    {"multi-run", 0, NULL,
     "Run the command once for each set of events that fits the counters; with --exact, once more for its "
     "time"},
    {"cpu", 0, "MODEL", "With --dry-run: plan for this processor, such as ivybridge"},
    {0},
};

static bool add_analysis(CtSelection *selection, const char *name, const char *defaults, bool for_sampling,
                         GPtrArray *notes, GError **error)
{
    bool needs_time = false;
    g_autofree char *obstacle = for_sampling && !selection->cpu ? ct_sample_plan_why_no_cycles() : NULL;
    if (!ct_selection_add_analysis(selection,
                                   &(CtAnalysisUse){name, for_sampling, obstacle, ct_perf_lacks_generic},
                                   notes, &needs_time, error))
        return false;
    if (needs_time)
        return ct_selection_add_missing(selection, (const char *[]){"cpu-clock", NULL}, error);
    for (guint i = 0; i < selection->specs->len; i++)
        if (((const CtEventSpec *)selection->specs->pdata[i])->can_sample)
            return true;
    return !for_sampling || ct_selection_add(selection, (const char *[]){defaults, NULL}, error);
}

CtSelection *ct_measuring_select(const CtArguments *arguments, const char *defaults, bool for_sampling,
                                 GPtrArray *notes, GError **error)
{
    const char *cpu = ct_arguments_value(arguments, "cpu", NULL);
    if (cpu && !ct_arguments_has(arguments, "dry-run")) {
        ct_fail(error, CT_ERROR_USAGE,
                "--cpu names a processor model to plan for, and goes with --dry-run. To measure on CPU "
                "numbers, use -C.");
        return NULL;
    }
    g_autoptr(CtSelection) selection = ct_selection_new(cpu);
    const char *const *events = (const char *const *)ct_arguments_values(arguments, "event");
    const char *analysis = ct_arguments_value(arguments, "analysis", NULL);
    if (for_sampling && ct_analysis_is_parallel(analysis))
        analysis = NULL;
    if ((*events || !analysis) &&
        !ct_selection_add(selection, *events ? events : (const char *[]){defaults, NULL}, error))
        return NULL;
    if (analysis && !add_analysis(selection, analysis, defaults, for_sampling, notes, error))
        return NULL;
    for (char *const *metric = ct_arguments_values(arguments, "metric"); *metric; metric++)
        ct_selection_add_metric(selection, *metric);
    return g_steal_pointer(&selection);
}

typedef struct {
    const CtModel *model; /* to go by where there can be no trial; NULL if that leaves nothing to decide */
    bool is_foreign;
    bool for_sampling;
    GPtrArray *notes;
} FitCheck;

static bool fits(const GPtrArray *specs, void *data)
{
    const FitCheck *check = data;
    CtFit fit = check->is_foreign ? CT_FIT_UNKNOWN : ct_fit_try(specs, check->for_sampling);
    if (fit != CT_FIT_UNKNOWN || !check->model)
        return fit != CT_FIT_NEVER_RUNS;
    ct_notes_add(check->notes,
                 "these groups and runs go by the tables for %s, with every counter free. A real run proves "
                 "them by a trial.",
                 check->model->title);
    return ct_capacity_holds(check->model, specs);
}

GPtrArray *ct_measuring_schedule(const CtArguments *arguments, const CtSelection *selection,
                                 bool for_sampling, GPtrArray *notes, GError **error)
{
    FitCheck check = {.is_foreign = selection->cpu, .for_sampling = for_sampling, .notes = notes};
    g_autoptr(CtCatalogue) catalogue = NULL;
    if (ct_arguments_has(arguments, "dry-run")) {
        catalogue = ct_catalogue_open(error);
        check.model = catalogue ? ct_catalogue_model(catalogue, selection->cpu, error) : NULL;
        if (!check.model)
            return NULL;
    }
    for (guint i = 0; i < selection->specs->len; i++) {
        const CtEventSpec *spec = selection->specs->pdata[i];
        if (spec->note)
            ct_notes_add(notes, "%s", spec->note);
    }
    return ct_schedule(selection, ct_arguments_has(arguments, "multi-run"), fits, &check, notes);
}

GPtrArray *ct_measuring_memory_traffic(CtSelection **selection)
{
    g_autoptr(GPtrArray) notes = ct_notes_new();
    *selection = ct_selection_new(NULL);
    CtAnalysisUse use = {"bandwidth", .why_no_counters = "the core's counters miss most of the traffic"};
    if (!ct_selection_add_analysis(*selection, &use, notes, &(bool){false}, NULL))
        return NULL;
    g_autofree char *refusal =
        ct_trial_open("cpu-clock", (CtPerfScope){CT_ANY_THREAD, sched_getcpu(), CT_NO_GROUP});
    g_autoptr(GPtrArray) passes =
        refusal ? NULL : ct_schedule(*selection, false, fits, &(FitCheck){.notes = notes}, notes);
    return passes ? g_ptr_array_ref(passes->pdata[0]) : NULL;
}

bool ct_measuring_check_rerun(const CtTarget *target, const char *option, GPtrArray *notes, GError **error)
{
    if (!ct_rank_can_run_again())
        return ct_fail(
            error, CT_ERROR_USAGE,
            "%s runs the program more than once, and one rank of a parallel job cannot be run again "
            "without the others. Leave it out, or start the whole job once for each run.%s",
            option, ct_rank_identify().is_step ? " For a serial program, use 'srun -n 1 --mpi=none'." : "");
    if (target->kind != CT_TARGET_COMMAND && !target->command && target->duration == 0)
        return ct_fail(error, CT_ERROR_USAGE,
                       "%s measures more than once, so each time needs an end. Give a command after --, or "
                       "-d SECS.",
                       option);
    struct stat input;
    if (target->command && fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        ct_notes_add(notes, "standard input is a pipe, so only the first run gets what comes through it. "
                            "A file (< FILE) is read again by each.");
    return true;
}

CtRunPlan *ct_measuring_repeat(const CtRunPlan *plan, guint count)
{
    CtRunPlan *plans = g_new(CtRunPlan, count);
    for (guint i = 0; i < count; i++)
        plans[i] = *plan;
    return plans;
}

CtScratch *ct_scratch_new(GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "clocktick-XXXXXX", NULL);
    if (g_mkdtemp(folder))
        return g_build_filename(folder, "counts.ctk", NULL);
    ct_fail_errno(error, "cannot make a temporary folder in %s (TMPDIR names another place)",
                  g_get_tmp_dir());
    return NULL;
}

void ct_scratch_free(CtScratch *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_unlink(path);
    g_rmdir(folder);
    g_free(path);
}
