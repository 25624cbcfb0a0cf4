#include "base/file.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40, /* the kernel's */
};

size_t ct_file_start(const char *path, void *bytes, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    ssize_t count = read(fd, bytes, size);
    close(fd);
    return MAX(count, 0);
}

char *ct_file_target(const char *path)
{
    char *target = realpath(path, NULL);
    if (target)
        return target;
    g_autofree char *here = g_get_current_dir();
    target = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
    for (int links = 0; links < LINK_LIMIT; links++) {
        g_autofree char *next = g_file_read_link(target, NULL);
        if (!next)
            break;
        g_autofree char *folder = g_path_get_dirname(target);
        g_free(target);
        target = g_path_is_absolute(next) ? g_strdup(next) : g_build_filename(folder, next, NULL);
    }
    return target;
}

bool ct_file_is_open_as(const char *path, int fd)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}
