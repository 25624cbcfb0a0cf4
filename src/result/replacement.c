#include "result/replacement.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "result/database.h"
#include "result/disk.h"
#include "result/reader.h"

/* A model can take this long to load and to find a mistake in its input. */
static const uint64_t START_UP_TIME = 10 * CT_NS_PER_SECOND;

enum {
    MUCH_SHORTER = 10, /* times */
};

static bool is_journal(const char *path)
{
    char start[sizeof CT_JOURNAL_MAGIC - 1];
    return ct_file_start(path, start, sizeof start) == sizeof start &&
           memcmp(start, CT_JOURNAL_MAGIC, sizeof start) == 0;
}

static bool is_free(const char *path, bool (*is_ours)(const char *))
{
    struct stat status;
    return lstat(path, &status) != 0 || (S_ISREG(status.st_mode) && (status.st_size == 0 || is_ours(path)));
}

static bool check_beside(const char *destination, const char *ending, bool (*is_ours)(const char *),
                         GError **error)
{
    g_autofree char *path = g_strconcat(destination, ending, NULL);
    /* Another recorder may empty its journal between the two looks that is_free takes. */
    for (int attempt = 0; attempt < 2; attempt++)
        if (is_free(path, is_ours))
            return true;
    return ct_fail(error, CT_ERROR_USAGE,
                   "%s was not written by clocktick, and a result at %s needs that name. Move it, or give "
                   "-o another name.",
                   path, destination);
}

bool ct_replacement_check(const char *destination, GError **error)
{
    if (!is_free(destination, ct_database_is_result))
        return ct_fail(error, CT_ERROR_USAGE, "%s %s, and would be lost. Remove it, or give -o another name.",
                       destination,
                       access(destination, R_OK) == 0 ? "is not a clocktick result" : "cannot be read");
    if (!check_beside(destination, "-journal", is_journal, error))
        return false;
    return ct_disk_size(destination) == 0 ||
           (check_beside(destination, ".old", ct_database_is_result, error) &&
            check_beside(destination, ".old-journal", is_journal, error));
}

typedef struct {
    bool failed;
    uint64_t duration;
} Ending;

/* One that cannot be read may be a newer version's, and is not taken to have failed. */
static Ending ending_of(const char *path)
{
    g_autoptr(CtResult) result = ct_result_open_runs(path, NULL);
    Ending ending = {0};
    for (CtId id = 1; result && id <= ct_result_count(result, CT_RUNS); id++) {
        const CtRun *run = ct_result_run(result, id);
        ending.failed |=
            !run->complete || (run->exit_status > 0 && !strstr(run->partial, CT_PARTIAL_DURATION));
        ending.duration = MAX(ending.duration, run->duration);
    }
    return ending;
}

bool ct_replacement_keeps(const char *path, const char *old)
{
    if (ct_disk_size(path) == 0)
        return false;
    if (ct_disk_size(old) == 0)
        return true;
    Ending later = ending_of(path);
    if (!later.failed)
        return true;
    Ending earlier = ending_of(old);
    return later.duration >= earlier.duration / MUCH_SHORTER &&
           (earlier.failed || later.duration >= START_UP_TIME);
}
