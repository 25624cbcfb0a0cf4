/* Prints what a program is told about itself, and the descriptors that it has. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

extern char **environ;

static void print_strings(const char *path)
{
    FILE *file = fopen(path, "r");
    for (int byte; (byte = getc(file)) != EOF;)
        putchar(byte ? byte : '\n');
    fclose(file);
}

int main(void)
{
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    print_strings("/proc/self/environ");
    print_strings("/proc/self/cmdline");
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0)
        puts(path);
    for (int descriptor = 0; descriptor < 64; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("descriptor %d\n", descriptor);
    return 0;
}
