/* Prints its process id, and then a line for each signal that it gets: the number and the value. A signal
 * named as an argument keeps its usual effect. Ends with status 5 when its input does. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void report(int number, siginfo_t *info, void *context)
{
    char line[32];
    int value = info->si_code == SI_QUEUE ? info->si_int : 0;
    if (!context || write(STDOUT_FILENO, line, sprintf(line, "%d %d\n", number, value)) < 0)
        _exit(1);
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &action, NULL);
    for (int i = 1; i < argc; i++)
        signal(atoi(argv[i]), SIG_DFL);
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 5;
}
