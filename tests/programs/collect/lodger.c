/* Spends time in functions whose debug information names other files. Its argument says how: "run", "brief",
 * "drop" (as user 64001), "stay" (a line after each round, and another round for each line of input) or
 * "generate FILE" (in generated code, with its perf map a link to FILE; it prints the map's path). */
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static clock_t stint = CLOCKS_PER_SEC / 80;

static inline __attribute__((always_inline)) void inlined_work(void)
{
    for (clock_t end = clock() + stint; clock() <= end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

void in_own(void), in_team(void), in_root(void), in_link(void), in_closed(void);

static int generate(const char *names)
{
    /* again: dec %rdi; jnz again; ret */
    static const unsigned char countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    int failed = symlink(names, path);
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, countdown, sizeof countdown);
    for (clock_t end = clock() + 2 * stint; clock() < end;)
        ((void (*)(long))code)(100000);
    return failed;
}

int main(int count, char **words)
{
    if (count > 2)
        return generate(words[2]);
    if (!strcmp(words[1], "drop") && (setgroups(1, &(gid_t){64003}) || setgid(64002) || setuid(64001)))
        return 1;
    if (!strcmp(words[1], "brief"))
        stint = 0;
    do {
        in_own(), in_team(), in_root(), in_link(), in_closed();
    } while (!strcmp(words[1], "stay") && write(STDOUT_FILENO, "\n", 1) == 1 && getchar() != EOF);
    return 0;
}

#define WORKER(name)                                                                                         \
    __attribute__((noipa)) void name(void)                                                                   \
    {                                                                                                        \
        inlined_work();                                                                                      \
    }

#line 1 "own.c"
WORKER(in_own)
#line 1 "team.c"
WORKER(in_team)
#line 1 "root.c"
WORKER(in_root)
#line 1 "link.c"
WORKER(in_link)
#line 1 "closed/inside.c"
WORKER(in_closed)
