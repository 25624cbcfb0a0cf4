/* Preloaded into a recorder, this acts as if its last descriptor were in another thread's use for 30 ms in
 * every 100, whenever it opens a task's stat. The first 100 ms are spared, so that it can start. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int open64(const char *path, int flags, int mode)
{
    static long start;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    start = start ?: now;
    if (now - start >= 100 && now % 100 < 30 && strcmp(strrchr(path, '/') ?: "", "/stat") == 0) {
        errno = EMFILE;
        return -1;
    }
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
