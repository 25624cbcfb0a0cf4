#include "cli/options/inputs.h"

#include <sys/stat.h>

#include "analysis/runs/job.h"
#include "base/notes.h"
#include "base/order.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/process/budget.h"
#include "cli/process/job.h"
#include "import/import.h"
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

/* Gives the paths to read, which the caller frees. */
typedef char **Sifter(const char *const *paths, bool newest_only, GPtrArray *notes);

static char **unsifted(const char *const *paths, bool newest_only G_GNUC_UNUSED,
                       GPtrArray *notes G_GNUC_UNUSED)
{
    return g_strdupv((char **)paths);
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

/* By what it says, since copying a folder changes the times of its files. */
static int64_t time_written(const char *path)
{
    g_autoptr(CtResult) result = ct_result_open_runs(path, NULL);
    if (result)
        return ct_result_run(result, ct_result_count(result, CT_RUNS))->written;
    struct stat status;
    return stat(path, &status) == 0 ? ct_file_time(&status) : G_MININT64;
}

/* Of a result that was given no name: clocktick[-ARRAY_TASK][.RANK].ctk. */
static size_t stem_length(const char *name)
{
    return strcspn(name, ".");
}

static bool have_same_stem(const char *a, const char *b)
{
    return strncmp(a, b, stem_length(a) + 1) == 0;
}

static bool is_rank(const char *name)
{
    return g_ascii_isdigit(name[stem_length(name) + 1]);
}

/* Sorted, so that each stem's ranks come in order, and then its serial result. */
static GPtrArray *list_unnamed(void)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) unnamed = g_regex_new("^clocktick(-\\d+_\\d+)?(\\.\\d+)?\\.ctk$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_regex_match(unnamed, name, 0, NULL))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, ct_compare_numbered);
    return names;
}

static bool has_stem(const GPtrArray *names, const char *name)
{
    for (guint i = 0; i < names->len; i++)
        if (have_same_stem(names->pdata[i], name))
            return true;
    return false;
}

/* A name with the stem to read, which is the newest. But a task of an array job never reads another's. */
static const char *choose_stem(const GPtrArray *names, GPtrArray *notes)
{
    const char *own = ct_job_default_result();
    char *const *all = (char *const *)names->pdata;
    if (!g_str_equal(own, CT_DEFAULT_RESULT))
        return has_stem(names, own) || !has_stem(names, CT_DEFAULT_RESULT) ? own : CT_DEFAULT_RESULT;
    if (names->len == 0 || have_same_stem(all[0], all[names->len - 1]))
        return names->len ? all[0] : own;
    const char *newest = all[0];
    int64_t newest_time = G_MININT64;
    for (guint i = 0; i < names->len; i++) {
        bool is_later_rank = i > 0 && is_rank(all[i]) && have_same_stem(all[i], all[i - 1]);
        int64_t time = is_later_rank ? G_MININT64 : time_written(all[i]);
        if (time > newest_time) {
            newest = all[i];
            newest_time = time;
        }
    }
    ct_notes_add(notes, "This is the newest run here. Each task of an array job has files of its own, "
                        "clocktick-JOB_TASK*.ctk. Name them to read another task, or to sum several.");
    return newest;
}

/* The ranks of the newest job that has the chosen stem. `serial` is the name of a serial result with it. */
static char **newest_job(Sifter *sift, GPtrArray *notes, GPtrArray *job_notes, char **serial)
{
    g_autoptr(GPtrArray) names = list_unnamed();
    const char *chosen = choose_stem(names, notes);
    *serial = g_strdup_printf("%.*s.ctk", (int)stem_length(chosen), chosen);
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    for (guint i = 0; i < names->len; i++)
        if (have_same_stem(chosen, names->pdata[i]) && is_rank(names->pdata[i]))
            g_ptr_array_add(ranks, names->pdata[i]);
    g_ptr_array_add(ranks, NULL);
    /* Whether the job is newer than the serial result depends on which ranks are its own. */
    if (g_file_test(*serial, G_FILE_TEST_EXISTS))
        sift = without_left_over;
    return sift((const char *const *)ranks->pdata, true, job_notes);
}

char **ct_inputs_newest_job(GPtrArray *notes)
{
    g_autofree char *serial = NULL;
    return newest_job(without_left_over, notes, notes, &serial);
}

static char **choose(Sifter *sift, const char *const *named, GPtrArray *notes)
{
    if (*named)
        return sift(named, false, notes);
    g_autoptr(GPtrArray) job_notes = ct_notes_new();
    g_autofree char *serial = NULL;
    g_auto(GStrv) job = newest_job(sift, notes, job_notes, &serial);
    int stem = (int)stem_length(serial);
    bool has_both = *job && g_file_test(serial, G_FILE_TEST_EXISTS);
    if (!*job || (has_both && time_written(serial) >= time_written(*job))) {
        if (has_both)
            ct_notes_add(notes, "This is %s, the newest result here. The ranks in %.*s.*.ctk are older.",
                         serial, stem, serial);
        return g_strdupv((char *[]){serial, NULL});
    }
    if (has_both)
        ct_notes_add(notes, "This is the job in %.*s.*.ctk, the newest run here. %s is older.", stem, serial,
                     serial);
    ct_notes_extend(notes, job_notes);
    return g_steal_pointer(&job);
}

char **ct_inputs_choose(const char *const *named, GPtrArray *notes)
{
    return choose(without_left_over, named, notes);
}

static CtResults *new_results(Sifter *sift, const char *const *named, const char *symfs)
{
    g_autoptr(GPtrArray) notes = ct_notes_new();
    g_auto(GStrv) paths = choose(sift, named, notes);
    ct_budget_start((const char *const *)paths);
    CtResults *results = ct_results_new((const char *const *)paths, symfs);
    ct_notes_extend(ct_results_notes(results), notes);
    return results;
}

static bool has_none_left_over(CtResults *results, bool newest_only)
{
    guint count = ct_results_count(results);
    if (count < 2)
        return true;
    if (!ct_results_get(results, 0, NULL))
        return false;
    g_autoptr(CtJobs) jobs = ct_jobs_new();
    for (guint i = 0; i < count; i++)
        ct_jobs_add(jobs, ct_results_get(results, i, NULL), i);
    g_autofree bool *is_left_over = g_new0(bool, count);
    ct_jobs_find_left_over(jobs, newest_only, is_left_over);
    return !memchr(is_left_over, true, count);
}

/* Opening is much of what a large job costs, and there is seldom anything to leave out. So all are opened for
 * good, and only if that was wrong are they sifted and opened again. */
CtResults *ct_inputs_open(const char *const *named, const char *symfs)
{
    bool can_reopen = true;
    for (const char *const *path = named; *path; path++)
        can_reopen &= g_str_has_suffix(*path, ".ctk") && !ct_import_is_stream(*path);
    g_autoptr(CtResults) all = can_reopen ? new_results(unsifted, named, symfs) : NULL;
    if (all && has_none_left_over(all, !*named))
        return g_steal_pointer(&all);
    g_clear_pointer(&all, ct_results_free);
    return new_results(without_left_over, named, symfs);
}

char *ct_inputs_newest_serial(void)
{
    g_autoptr(GPtrArray) unused = ct_notes_new();
    g_auto(GStrv) newest = ct_inputs_choose((const char *[]){NULL}, unused);
    return is_rank(*newest) ? NULL : g_strdup(*newest);
}
