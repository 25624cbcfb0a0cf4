#include "cli/options/inputs.h"

#include <sys/stat.h>

#include "analysis/runs/job.h"
#include "base/notes.h"
#include "base/order.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/command.h"
#include "symbols/files.h"

enum {
    LISTED_FILES = 4,
};

typedef struct {
    const char *const *paths;
    CtJobs *jobs;
} Listing;

static void *open_runs(guint index, void *listing)
{
    return ct_result_open_runs(((const Listing *)listing)->paths[index], NULL);
}

static bool add_runs(guint index, void *opened, void *listing)
{
    g_autoptr(CtResult) result = opened;
    if (result)
        ct_jobs_add(((const Listing *)listing)->jobs, result, index);
    return true;
}

/* A file that cannot be read is kept, so that whoever opens it says why. */
static char **without_left_over(const char *const *paths, bool newest_only, GPtrArray *notes)
{
    guint count = g_strv_length((char **)paths);
    if (count < 2)
        return g_strdupv((char **)paths);
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    ct_parallel_run(count, &(CtParallelWork){open_runs, add_runs, .data = &(Listing){paths, jobs}});
    g_autofree bool *is_left_over = g_new0(bool, count);
    ct_jobs_find_left_over(jobs, newest_only, is_left_over);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        if (is_left_over[i])
            g_ptr_array_add(left, (void *)paths[i]);
        else
            g_strv_builder_add(kept, paths[i]);
    }
    g_autofree char *names = ct_text_list(left, LISTED_FILES);
    if (left->len > 0)
        ct_notes_add(notes, "%s %s from an earlier job, and left out.", names, left->len == 1 ? "is" : "are");
    return g_strv_builder_end(kept);
}

char **ct_inputs_newest_job(GPtrArray *notes)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_regex_match_simple("^clocktick\\.\\d+\\.ctk$", name, G_REGEX_RAW, 0))
            g_ptr_array_add(paths, g_strdup(name));
    g_ptr_array_sort(paths, ct_compare_numbered);
    g_ptr_array_add(paths, NULL);
    return without_left_over((const char *const *)paths->pdata, true, notes);
}

/* By what it says, since copying a folder changes the times of its files. */
static int64_t time_written(const char *path)
{
    g_autoptr(CtResult) result = ct_result_open_runs(path, NULL);
    if (result)
        return ct_result_run(result, ct_result_count(result, CT_RUNS))->written;
    struct stat status;
    return stat(path, &status) == 0 ? ct_file_time(&status) : G_MININT64;
}

char **ct_inputs_choose(const char *const *named, GPtrArray *notes)
{
    if (*named)
        return without_left_over(named, false, notes);
    g_autoptr(GPtrArray) job_notes = ct_notes_new();
    g_auto(GStrv) job = ct_inputs_newest_job(job_notes);
    bool has_both = *job && g_file_test(CT_DEFAULT_RESULT, G_FILE_TEST_EXISTS);
    if (!*job || (has_both && time_written(CT_DEFAULT_RESULT) >= time_written(*job))) {
        if (has_both)
            ct_notes_add(notes, "This is " CT_DEFAULT_RESULT
                                ", the newest result here. The ranks in clocktick.*.ctk are older.");
        return g_strdupv((char *[]){CT_DEFAULT_RESULT, NULL});
    }
    if (has_both)
        ct_notes_add(notes, "This is the job in clocktick.*.ctk, the newest run here. " CT_DEFAULT_RESULT
                            " is older.");
    ct_notes_extend(notes, job_notes);
    return g_steal_pointer(&job);
}
