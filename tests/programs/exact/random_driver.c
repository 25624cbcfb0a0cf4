/* Runs a generated function that many times, under a storm of signals if there is a second argument, and
 * prints a digest of the registers, flags and memory that each run left. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

uint64_t memory[64];
void generated(void);

static void handle(int number)
{
    (void)number;
}

int main(int count, char **arguments)
{
    signal(SIGALRM, handle);
    if (count > 2)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    uint64_t digest = 1;
    for (long runs = strtol(arguments[1], NULL, 10); runs > 0; runs--) {
        generated();
        for (int i = 0; i < 64; i++)
            memory[i] = digest = (digest ^ digest >> 29 ^ memory[i]) * 0x9e3779b97f4a7c15;
    }
    printf("%lx\n", digest);
    return 0;
}
