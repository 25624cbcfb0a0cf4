#include "result/placement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "result/disk.h"
#include "result/job_step.h"
#include "result/replacement.h"

char *ct_placement_destination(const char *path, GError **error)
{
    struct stat status;
    if (!*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        ct_fail(error, CT_ERROR_USAGE,
                "cannot write the result to '%s': it must be an ordinary file, such as %s", path, "run.ctk");
        return NULL;
    }
    if (ct_file_is_open_as(path, STDOUT_FILENO) || ct_file_is_open_as(path, STDERR_FILENO)) {
        ct_fail(error, CT_ERROR_USAGE,
                "cannot write the result to '%s': standard output or error goes there. Give -o another name.",
                path);
        return NULL;
    }
    g_autofree char *destination = ct_file_target(path);
    return ct_replacement_check(destination, error) ? g_steal_pointer(&destination) : NULL;
}

char *ct_placement_create_draft(const char *destination, GError **error)
{
    g_autofree char *draft = g_strconcat(destination, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        ct_fail(error, CT_ERROR_SYSTEM, "cannot create %s: %s. Choose another place with -o.", destination,
                g_strerror(errno));
        return NULL;
    }
    close(fd);
    return g_steal_pointer(&draft);
}

static CtFileIdentity identify(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (CtFileIdentity){status.st_dev, status.st_ino} : (CtFileIdentity){0};
}

static bool is_file(const char *path, CtFileIdentity wanted)
{
    CtFileIdentity found = identify(path);
    return found.inode && found.inode == wanted.inode && found.device == wanted.device;
}

static char *old_of(const char *path)
{
    return g_strconcat(path, ".old", NULL);
}

static bool take_name(const char *draft, const char *destination, CtPlaced *placed, GError **error)
{
    /* Again, since the program may have made a file of that name by now. */
    if (!ct_replacement_check(destination, error))
        return false;
    g_autofree char *draft_journal = ct_disk_journal_of(draft);
    *placed = (CtPlaced){identify(draft), identify(draft_journal)};
    g_autofree char *journal = ct_disk_journal_of(destination);
    g_autofree char *old = old_of(destination);
    g_autofree char *old_journal = ct_disk_journal_of(old);
    bool keeps = ct_replacement_keeps(destination, old);
    if (keeps && rename(destination, old) == 0) {
        /* A journal beside the wrong file would be played back into it. */
        unlink(old_journal);
        rename(journal, old_journal);
    } else if (keeps && errno != ENOENT) {
        return ct_fail_errno(error, "cannot keep the earlier result as %s", old);
    }
    unlink(journal);
    rename(draft_journal, journal);
    return rename(draft, destination) == 0 || ct_fail_errno(error, "cannot create %s", destination);
}

bool ct_placement_publish(const char *draft, const char *destination, CtPlaced *placed, GError **error)
{
    g_autofree char *own = ct_job_step_make_way(destination) ? NULL : ct_job_step_own_name(destination);
    return take_name(draft, own ?: destination, placed, error);
}

/* The names that a published result may have by now. The caller frees them. */
static char **names_of(const char *destination)
{
    char *names[] = {g_strdup(destination), old_of(destination), ct_job_step_own_name(destination), NULL};
    return g_memdup2(names, sizeof names);
}

char *ct_placement_find(const char *destination, const CtPlaced *placed)
{
    g_auto(GStrv) names = names_of(destination);
    for (char **name = names; *name; name++)
        if (is_file(*name, placed->result))
            return g_strdup(*name);
    return NULL;
}

char *ct_placement_create_copy(const char *destination, GError **error)
{
    g_autofree char *own = ct_job_step_own_name(destination);
    int fd = own ? open(own, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (fd < 0)
        return ct_placement_create_draft(destination, error);
    close(fd);
    return g_steal_pointer(&own);
}

static void drop_if_empty(const char *path, CtFileIdentity identity)
{
    g_autofree char *journal = ct_disk_journal_of(path);
    struct stat status;
    if (is_file(journal, identity) && stat(journal, &status) == 0 && status.st_size == 0)
        unlink(journal);
}

void ct_placement_drop_journal(const char *destination, const CtPlaced *placed)
{
    g_auto(GStrv) names = names_of(destination);
    for (char **name = names; *name; name++)
        drop_if_empty(*name, placed->journal);
}
