/* Every route to the program's own file gives its path, and writes no other bytes. */
#include "hazard.h"

#include <sys/stat.h>

static void show(int directory, const char *link)
{
    char text[256];
    memset(text, '#', sizeof text);
    printf("%zd %.256s\n", readlinkat(directory, link, text, sizeof text), text);
    memset(text, '#', sizeof text);
    printf("%zd %.16s\n", readlinkat(directory, link, text, 5), text);
    struct stat named, opened;
    assert(fstatat(directory, link, &named, 0) == 0 &&
           fstat(openat(directory, link, O_RDONLY), &opened) == 0);
    printf("%lu %lu\n", named.st_ino, opened.st_ino);
}

static void show_numbered(const char *format, int id)
{
    char link[64];
    snprintf(link, sizeof link, format, id);
    show(AT_FDCWD, link);
}

int main(void)
{
    show(AT_FDCWD, "/proc/self/exe");
    show(AT_FDCWD, "/proc/thread-self/exe");
    show(AT_FDCWD, "/proc//self/./exe");
    show(open("/proc/self", O_PATH), "exe");
    show_numbered("/proc/%d/exe", getpid());
    show_numbered("/proc/self/task/%d/exe", getpid());
    assert(chdir("/proc/self") == 0);
    show(AT_FDCWD, "exe");
    fflush(stdout);
    pid_t child = fork();
    if (child)
        return status_of(child);
    show_numbered("/proc/%d/exe", getppid());
}
