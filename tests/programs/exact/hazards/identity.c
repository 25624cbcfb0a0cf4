#include "hazard.h"

#include <sys/auxv.h>

static void show(const char *path)
{
    char text[1 << 16];
    int file = open(path, O_RDONLY);
    fwrite(text, 1, read(file, text, sizeof text), stdout);
}

int main(int count, char **arguments)
{
    printf("%s %s %s\n", realpath("/proc/self/exe", NULL), arguments[0], (char *)getauxval(AT_EXECFN));
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    show("/proc/self/comm");
    show("/proc/self/cmdline");
    char *heap = sbrk(1 << 24);
    heap[(1 << 24) - 1] = (char)open("/dev/null", O_RDONLY);
    printf("%d %lu\n", heap[(1 << 24) - 1], getauxval(AT_PHNUM));
    fflush(stdout);
    if (count > 1)
        return 0;
    for (int descriptor = 1000; descriptor < 1024; descriptor++)
        dup2(0, descriptor);
    closefrom(3);
    return execl("/proc/self/exe", "again", "once", NULL);
}
