#include "result/placement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "result/replacement.h"

enum {
    COPY_ATTEMPTS = 20,
    COPY_STEP = 1 << 30,
};

static char *journal_of(const char *path)
{
    return g_strconcat(path, "-journal", NULL);
}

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

bool ct_placement_publish(const char *draft, const char *destination, CtPlaced *placed, GError **error)
{
    /* Again, since the program may have made a file of that name by now. */
    if (!ct_replacement_check(destination, error))
        return false;
    g_autofree char *draft_journal = journal_of(draft);
    *placed = (CtPlaced){identify(draft), identify(draft_journal)};
    g_autofree char *journal = journal_of(destination);
    g_autofree char *old = old_of(destination);
    g_autofree char *old_journal = journal_of(old);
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

char *ct_placement_find(const char *destination, const CtPlaced *placed)
{
    if (is_file(destination, placed->result))
        return g_strdup(destination);
    g_autofree char *old = old_of(destination);
    return is_file(old, placed->result) ? g_steal_pointer(&old) : NULL;
}

static void drop_if_empty(const char *path, CtFileIdentity identity)
{
    g_autofree char *journal = journal_of(path);
    struct stat status;
    if (is_file(journal, identity) && stat(journal, &status) == 0 && status.st_size == 0)
        unlink(journal);
}

void ct_placement_drop_journal(const char *destination, const CtPlaced *placed)
{
    g_autofree char *old = old_of(destination);
    drop_if_empty(destination, placed->journal);
    drop_if_empty(old, placed->journal);
}

void ct_placement_remove(const char *path)
{
    g_autofree char *journal = journal_of(path);
    unlink(path);
    unlink(journal);
}

bool ct_placement_has_journal(const char *path)
{
    g_autofree char *journal = journal_of(path);
    return g_file_test(journal, G_FILE_TEST_EXISTS); /* even a FIFO, on which SQLite would wait for ever */
}

bool ct_placement_is_mid_commit(const char *path)
{
    g_autofree char *journal = journal_of(path);
    return ct_placement_size(journal) > 0;
}

uint64_t ct_placement_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* A folder for a copy of the result. The disk that filled under its recorder may hold TMPDIR too. */
static char *make_scratch(const char *path, GError **error)
{
    g_autofree char *journal = journal_of(path);
    struct statvfs disk;
    bool is_full = statvfs(g_get_tmp_dir(), &disk) == 0 && disk.f_blocks > 0 &&
                   disk.f_bavail * disk.f_frsize < 2 * (ct_placement_size(path) + ct_placement_size(journal));
    g_autofree char *in_memory = g_strdup("/dev/shm/clocktick-XXXXXX");
    return is_full && g_mkdtemp(in_memory) ? g_steal_pointer(&in_memory)
                                           : g_dir_make_tmp("clocktick-XXXXXX", error);
}

/* On failure errno says why. */
static bool copy_file(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source < 0)
        return false;
    int target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ssize_t copied = target < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(target, source, NULL, COPY_STEP);
    int cause = errno;
    close(source);
    if (target >= 0)
        close(target);
    errno = cause;
    return copied == 0;
}

/* While the file stands still, whatever journal is beside it takes it back to a commit. */
static bool copy_with_journal(const char *path, const char *copy, GError **error)
{
    g_autofree char *journal = journal_of(path);
    g_autofree char *copied_journal = journal_of(copy);
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        ct_placement_remove(copy);
        struct stat before;
        struct stat after;
        if (stat(path, &before) != 0 || !copy_file(path, copy) ||
            (g_file_test(journal, G_FILE_TEST_IS_REGULAR) && !copy_file(journal, copied_journal) &&
             errno != ENOENT) ||
            stat(path, &after) != 0)
            return ct_fail_errno(error, "cannot copy the unfinished %s to %s (TMPDIR chooses the place)",
                                 path, copy);
        if (before.st_size == after.st_size && before.st_mtim.tv_sec == after.st_mtim.tv_sec &&
            before.st_mtim.tv_nsec == after.st_mtim.tv_nsec)
            return true;
    }
    return ct_fail(error, CT_ERROR_INPUT,
                   "%s changes faster than it can be copied. Read it when recording ends.", path);
}

/* A journal that ends with SQLite's magic number names a "super-journal", and playing it back deletes the
 * file of that name, whatever it is. Only a transaction over several databases writes one. */
static bool check_journal(const char *path, const char *copy, GError **error)
{
    static const char magic[] = CT_JOURNAL_MAGIC;
    g_autofree char *journal = journal_of(copy);
    int fd = open(journal, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    char end[sizeof magic - 1];
    bool names_file = lseek(fd, -(off_t)sizeof end, SEEK_END) >= 0 &&
                      read(fd, end, sizeof end) == sizeof end && memcmp(end, magic, sizeof end) == 0;
    close(fd);
    return !names_file ||
           ct_fail(error, CT_ERROR_INPUT,
                   "%s-journal was not written by clocktick. Remove it to read the result.", path);
}

sqlite3 *ct_placement_open_copy(const char *path, void (*configure)(sqlite3 *), GError **error)
{
    g_autofree char *directory = make_scratch(path, error);
    if (!directory)
        return NULL;
    g_autofree char *copy = g_build_filename(directory, "copy.ctk", NULL);
    sqlite3 *database = NULL;
    if (copy_with_journal(path, copy, error) && check_journal(path, copy, error)) {
        /* The first read plays the journal back. If either step fails, so will the caller's first read. */
        sqlite3_open_v2(copy, &database, SQLITE_OPEN_READWRITE, CT_SQLITE_VFS);
        configure(database);
        sqlite3_exec(database, "PRAGMA synchronous = OFF; PRAGMA user_version; PRAGMA query_only = ON", NULL,
                     NULL, NULL);
    }
    ct_placement_remove(copy);
    rmdir(directory);
    return database;
}
