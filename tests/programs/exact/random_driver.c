/* random_driver RUNS ROUNDS [storm]: runs a generated function that many times in each round, and prints a
 * digest of the registers, flags and memory that the runs left. Every round is the same. With a third
 * argument there is a storm of signals. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum {
    FAULTING_LOAD_SIZE = 3,
};

uint64_t memory[64];
void generated(void);

/* The next comes a while after this handler, however long that took. */
static void on_alarm(int number)
{
    (void)number;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 30}}, NULL);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += FAULTING_LOAD_SIZE;
}

static uint64_t run_round(long runs)
{
    uint64_t digest = 1;
    memset(memory, 0, sizeof memory);
    for (; runs > 0; runs--) {
        generated();
        for (int i = 0; i < 64; i++)
            memory[i] = digest = (digest ^ digest >> 29 ^ memory[i]) * 0x9e3779b97f4a7c15;
    }
    return digest;
}

int main(int count, char **arguments)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    if (count > 3)
        on_alarm(SIGALRM);
    uint64_t sum = 0;
    for (long rounds = strtol(arguments[2], NULL, 10); rounds > 0; rounds--)
        sum += run_round(strtol(arguments[1], NULL, 10));
    printf("%lx\n", sum);
    return 0;
}
