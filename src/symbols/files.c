#include "symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_regular(const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return true;
    errno = S_ISDIR(status->st_mode) ? EISDIR : ENOTSUP;
    return false;
}

int ct_file_open(const char *root, const char *path, struct stat *status)
{
    g_autofree char *full = g_strconcat(root, path, NULL);
    if (stat(full, status) != 0 || !is_regular(status))
        return -1;
    int fd = open(full, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0 && (fstat(fd, status) != 0 || !is_regular(status))) {
        close(fd);
        return -1;
    }
    return fd;
}

static int find_plainly(int root, const char *path)
{
    return openat(root, root == AT_FDCWD ? path : path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

static bool leads_to(int root, const char *path, int file)
{
    struct stat wanted, status;
    int found = find_plainly(root, path);
    if (found < 0)
        return false;
    bool is_same = fstat(file, &wanted) == 0 && fstat(found, &status) == 0 &&
                   status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino;
    close(found);
    return is_same;
}

/* Whether the file can also be reached by the path that the kernel has for it, which holds no link. That
 * starts at the root of its mount namespace. */
static bool has_open_path(int root, int file)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file);
    g_autofree char *path = g_file_read_link(link, NULL);
    return path && (leads_to(root, path, file) || leads_to(AT_FDCWD, path, file));
}

/* Links in /proc, such as /proc/self/cwd, would lead the user past folders that are closed to them. openat2
 * came with Linux 5.6. */
static int find_under(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_MAGICLINKS | (root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT)};
    int found = syscall(SYS_openat2, root, path, &how, sizeof how);
    if (found >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return found;
    found = find_plainly(root, path);
    if (found < 0 || has_open_path(root, found))
        return found;
    close(found);
    errno = EACCES;
    return -1;
}

int ct_file_open_as(const CtUser *user, const char *root, const char *path, struct stat *status)
{
    if (!user)
        return ct_file_open(root, path, status);
    int folder = *root ? open(root, O_PATH | O_CLOEXEC) : AT_FDCWD;
    int found = -1, fd = -1;
    if (folder != -1 && ct_user_assume(user)) {
        found = find_under(folder, path);
        g_autofree char *pinned = g_strdup_printf("/proc/self/fd/%d", found);
        fd = found >= 0 ? ct_file_open("", pinned, status) : -1;
        ct_user_resume(user);
    }
    if (found >= 0)
        close(found);
    if (folder >= 0)
        close(folder);
    return fd;
}

GBytes *ct_file_read(int fd, off_t offset, size_t size)
{
    g_autofree char *data = g_malloc(size);
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(fd, data + done, size - done, offset + done);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return NULL;
        done += MAX(count, 0);
    }
    return g_bytes_new_take(g_steal_pointer(&data), done);
}

/* `cp new old` truncates a file in place, and touching a mapping past its file's end raises SIGBUS. That must
 * not end a recording, so the handler puts zeros there, which the parsers reject as any other damage. */
typedef struct {
    char *start;
    size_t size;
} Mapped;

static GMutex mapped_lock;
static GSList *mapped_files;
static struct sigaction earlier_action;
static size_t page_size;

static void replace_lost_page(int number, siginfo_t *info, void *context)
{
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    bool replaced = false;
    if (info->si_code == BUS_ADRERR) {
        /* No thread touches a mapping while it holds the lock, so it cannot be this one that has it. */
        g_mutex_lock(&mapped_lock);
        for (GSList *link = mapped_files; link && !replaced; link = link->next) {
            const Mapped *mapped = link->data;
            replaced = page >= mapped->start && page < mapped->start + mapped->size &&
                       mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                            -1, 0) != MAP_FAILED;
        }
        g_mutex_unlock(&mapped_lock);
    }
    if (!replaced && (earlier_action.sa_flags & SA_SIGINFO)) {
        earlier_action.sa_sigaction(number, info, context);
    } else if (!replaced) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    }
}

static void unmap(void *data)
{
    g_autofree Mapped *mapped = data;
    g_mutex_lock(&mapped_lock);
    mapped_files = g_slist_remove(mapped_files, mapped);
    g_mutex_unlock(&mapped_lock);
    munmap(mapped->start, mapped->size);
}

GBytes *ct_file_map(int fd, size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    Mapped *mapped = g_new(Mapped, 1);
    *mapped = (Mapped){start, size};
    g_mutex_lock(&mapped_lock);
    if (page_size == 0) {
        page_size = sysconf(_SC_PAGESIZE);
        struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
        sigaction(SIGBUS, &action, &earlier_action);
    }
    mapped_files = g_slist_prepend(mapped_files, mapped);
    g_mutex_unlock(&mapped_lock);
    return g_bytes_new_with_free_func(start, size, unmap, mapped);
}

bool ct_file_is_packaged(const char *path)
{
    static const char *const folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                          "/lib64/",  "/bin/",     "/sbin/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return true;
    return false;
}

gint64 ct_file_time(const struct stat *status)
{
    const guint64 nanoseconds_per_second = 1000000000;
    return (gint64)(status->st_mtim.tv_sec * nanoseconds_per_second + status->st_mtim.tv_nsec);
}
