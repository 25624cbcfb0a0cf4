#include "hazard.h"

static int ends[2];
static volatile int alarms;

static void timed_handler(int number, siginfo_t *info, void *context)
{
    assert(number == info->si_signo && context);
    if (++alarms == 5)
        assert(write(ends[1], "x", 1) == 1);
}

int main(void)
{
    char byte;
    assert(pipe(ends) == 0);
    handle(SIGALRM, timed_handler, SA_RESTART);
    alarm_every(20000);
    assert(read(ends[0], &byte, 1) == 1);
    handle(SIGALRM, timed_handler, 0);
    assert(read(ends[0], &byte, 1) == -1 && errno == EINTR);
}
