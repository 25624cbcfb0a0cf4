/* Generates two functions, one after the other at one address. Its argument says when it lists them in its
 * perf map: "before" each runs, "after" both have (at two addresses then), or "never". It prints the map's
 * path. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

/* again: dec %rdi; jnz again; ret */
static const unsigned char countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
static char path[64];

static void announce(const char *code, const char *name)
{
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof countdown, name);
    fclose(map);
}

static void generate(char *code, const char *name, double seconds)
{
    memcpy(code, countdown, sizeof countdown);
    if (name)
        announce(code, name);
    FOR_SECONDS(seconds)
    ((void (*)(long))code)(10L * STEPS);
}

int main(int count, char **words)
{
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    int before = strcmp(words[count - 1], "before") == 0;
    char *first = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *second = before ? first : first + 64;
    generate(first, before ? "JS:*heavy app.js:1" : NULL, 0.9);
    generate(second, before ? "JS:*light app.js:9" : NULL, 0.3);
    if (strcmp(words[count - 1], "after") == 0) {
        announce(first, "JS:*heavy app.js:1");
        announce(second, "JS:*light app.js:9");
    }
    return 0;
}
