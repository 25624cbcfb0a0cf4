#include "hazard.h"

static char alternate[1 << 16];

static void on_signal(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("%d %d: blocked %d %d, alternate %d\n", number, info->si_value.sival_int,
           sigismember(&mask, SIGRTMIN), sigismember(&mask, SIGUSR1),
           (size_t)((char *)context - alternate) < sizeof alternate);
}

int main(void)
{
    sigaltstack(&(stack_t){alternate, 0, sizeof alternate}, NULL);
    handle(SIGRTMIN, on_signal, SA_ONSTACK);
    handle(SIGRTMIN + 1, on_signal, SA_NODEFER);
    handle(SIGUSR1, on_signal, 0);
    sigset_t all, none;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &none);
    for (int i = 0; i < 9; i++)
        sigqueue(getpid(), i == 8 ? SIGUSR1 : SIGRTMIN + i % 2, (union sigval){i});
    sigsuspend(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
