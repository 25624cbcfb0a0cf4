/* Generates two functions, and prints the path of its perf map. Its argument says how it announces them:
 *
 *   before      in the map, before each runs; they share an address
 *   dump        likewise, but in a jitdump file, after the first has been moved there
 *   after       in the map, once both have run
 *   unfinished  likewise, without the last newline
 *   rewritten   before each runs, in a map that is written anew and in another order
 *   partly      only the second
 *   never */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

#ifndef SECONDS
#define SECONDS 0.3
#endif
#define HEAVY "JS:*heavy app.js:1"
#define LIGHT "JS:*light app.js:9"

/* again: dec %rdi; jnz again; ret */
static const unsigned char countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
static char path[64];
static const char *manner;
static int dump;

static int is(const char *word)
{
    return strcmp(manner, word) == 0;
}

static void list(const char *mode, const char *code, const char *name, const char *end)
{
    FILE *map = fopen(path, mode);
    fprintf(map, "%lx %zx %s%s", (unsigned long)code, sizeof countdown, name, end);
    fclose(map);
}

static void open_dump(void)
{
    uint32_t header[10] = {0x4A695444, 1, sizeof header};
    dump = open("jit-1.dump", O_RDWR | O_CREAT | O_TRUNC, 0644);
    write(dump, header, sizeof header);
    (void)mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);
}

/* A load if there is a name, and otherwise a move. */
static void dump_record(uint64_t index, const char *code, const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = now.tv_sec * 1000000000 + now.tv_nsec, at = (uintptr_t)code, size = sizeof countdown;
    uint64_t move[] = {1 | 64UL << 32, time, 0, at, 0, at, size, index};
    uint64_t load[] = {(56 + sizeof HEAVY + size) << 32, time, 0, at, at, size, index};
    if (!name) {
        write(dump, move, sizeof move);
        return;
    }
    write(dump, load, sizeof load);
    write(dump, name, sizeof HEAVY);
    write(dump, countdown, size);
}

static void run(char *code, double seconds)
{
    memcpy(code, countdown, sizeof countdown);
    FOR_SECONDS(seconds)
    ((void (*)(long))code)(10L * STEPS);
}

int main(int count, char **words)
{
    manner = words[count - 1];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    char *first = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *second = is("before") || is("dump") ? first : first + 64;
    if (is("before") || is("rewritten"))
        list("w", first, HEAVY, "\n");
    if (is("dump")) {
        open_dump();
        dump_record(1, first + 128, HEAVY);
        dump_record(1, first, NULL);
    }
    run(first, 3 * SECONDS);

    if (is("before") || is("rewritten") || is("partly"))
        list(is("before") ? "a" : "w", second, LIGHT, "\n");
    if (is("rewritten"))
        list("a", first, HEAVY, "\n");
    if (is("dump"))
        dump_record(2, second, LIGHT);
    run(second, SECONDS);

    if (is("after") || is("unfinished")) {
        list("w", first, HEAVY, "\n");
        list("a", second, LIGHT, is("after") ? "\n" : "");
    }
    return 0;
}
