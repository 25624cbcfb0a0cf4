#include "result/job_step.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "result/disk.h"
#include "result/reader.h"

static const char *own_step;
static const GPtrArray *own_paths;

void ct_job_step_set(const char *step, const GPtrArray *paths)
{
    own_step = step;
    own_paths = paths;
}

char *ct_job_step_own_name(const char *destination)
{
    return own_step ? g_strconcat(destination, ".", own_step, NULL) : NULL;
}

/* The number of the step of this job that wrote `path`, or -1. */
static gint64 step_of(const char *path)
{
    size_t job_length = strcspn(own_step, ".") + 1;
    g_autoptr(CtResult) result = ct_result_open_runs(path, NULL);
    const char *step = result && ct_result_count(result, CT_RUNS) > 0 ? ct_result_run(result, 1)->job : "";
    gint64 number;
    return strncmp(step, own_step, job_length) == 0 &&
                   g_ascii_string_to_signed(step + job_length, 10, 0, G_MAXINT32, &number, NULL)
               ? number
               : -1;
}

/* Unlike rename, link replaces nothing, and fails for all but one of the steps that start together. */
static void keep(const char *path, gint64 step)
{
    g_autofree char *kept =
        g_strdup_printf("%s.%.*s.%" G_GINT64_FORMAT, path, (int)strcspn(own_step, "."), own_step, step);
    if (link(path, kept) != 0)
        return;
    g_autofree char *journal = ct_disk_journal_of(path), *kept_journal = ct_disk_journal_of(kept);
    if (link(journal, kept_journal) == 0)
        unlink(journal);
    unlink(path);
}

gboolean ct_job_step_make_way(const char *destination)
{
    if (!own_step)
        return true;
    gint64 own = g_ascii_strtoll(strchr(own_step, '.') + 1, NULL, 10);
    for (guint i = 0; i < own_paths->len; i++) {
        g_autofree char *path = ct_file_target(own_paths->pdata[i]);
        gint64 step = step_of(path);
        if (step >= 0 && step < own)
            keep(path, step);
    }
    return step_of(destination) <= own;
}
