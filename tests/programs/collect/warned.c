/* A task of a batch job. It works a little, and then notes each SIGUSR1 and SIGTERM in the file NAME.RANK.
 * It leaves after the first SIGUSR1, and never for SIGTERM. Usage: warned NAME */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int notes;
static volatile sig_atomic_t is_warned;

static void note(int number)
{
    is_warned |= number == SIGUSR1;
    if (write(notes, number == SIGUSR1 ? "USR1\n" : "TERM\n", 5) < 0)
        _exit(2);
}

__attribute__((noipa)) void early(void)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

int main(int argc, char **argv)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%s", argv[argc - 1], getenv("SLURM_PROCID"));
    early();
    signal(SIGUSR1, note);
    signal(SIGTERM, note);
    notes = open(name, O_WRONLY | O_CREAT, 0644);
    while (!is_warned)
        usleep(100000);
    usleep(400000); /* time for a second copy to come */
    return 0;
}
