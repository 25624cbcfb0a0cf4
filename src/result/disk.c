#include "result/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"

enum {
    COPY_ATTEMPTS = 20,
    COPY_STEP = 1 << 30,
};

char *ct_disk_journal_of(const char *path)
{
    return g_strconcat(path, "-journal", NULL);
}

void ct_disk_remove(const char *path)
{
    g_autofree char *journal = ct_disk_journal_of(path);
    unlink(path);
    unlink(journal);
}

bool ct_disk_has_journal(const char *path)
{
    g_autofree char *journal = ct_disk_journal_of(path);
    return g_file_test(journal, G_FILE_TEST_EXISTS); /* even a FIFO, on which SQLite would wait for ever */
}

bool ct_disk_is_mid_commit(const char *path)
{
    g_autofree char *journal = ct_disk_journal_of(path);
    return ct_disk_size(journal) > 0;
}

uint64_t ct_disk_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* A folder for a copy of the result. The disk that filled under its recorder may hold TMPDIR too. */
static char *make_scratch(const char *path, GError **error)
{
    g_autofree char *journal = ct_disk_journal_of(path);
    struct statvfs disk;
    bool is_full = statvfs(g_get_tmp_dir(), &disk) == 0 && disk.f_blocks > 0 &&
                   disk.f_bavail * disk.f_frsize < 2 * (ct_disk_size(path) + ct_disk_size(journal));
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

static bool copy_if_there(const char *from, const char *to)
{
    return !g_file_test(from, G_FILE_TEST_IS_REGULAR) || copy_file(from, to) || errno == ENOENT;
}

/* While the file stands still, whatever journal is beside it takes it back to a commit. */
static bool copy_with_journal(const char *path, const char *copy, GError **error)
{
    g_autofree char *journal = ct_disk_journal_of(path);
    g_autofree char *copied_journal = ct_disk_journal_of(copy);
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        ct_disk_remove(copy);
        struct stat before;
        struct stat after;
        bool copied =
            stat(path, &before) == 0 && copy_file(path, copy) && copy_if_there(journal, copied_journal);
        if (!copied || stat(path, &after) != 0)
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
    g_autofree char *journal = ct_disk_journal_of(copy);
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

sqlite3 *ct_disk_open_copy(const char *path, void (*configure)(sqlite3 *), GError **error)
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
    ct_disk_remove(copy);
    rmdir(directory);
    return database;
}
