#include "hazard.h"

#include <execinfo.h>
#include <setjmp.h>

static ucontext_t outer, inner;
static jmp_buf escape;

static void on_signal(int number, siginfo_t *info, void *context)
{
    void *frames[32];
    printf("%d frames\n", backtrace(frames, 32));
    assert(frames[2] == (void *)SAVED(context, RIP) && number == info->si_signo);
}

static void coroutine(void)
{
    for (int i = 0; i < 3; i++) {
        printf("%d\n", i);
        swapcontext(&inner, &outer);
    }
    longjmp(escape, 1);
}

int main(void)
{
    static char stack[1 << 16];
    handle(SIGUSR1, on_signal, 0);
    raise(SIGUSR1);
    getcontext(&inner);
    inner.uc_stack = (stack_t){stack, 0, sizeof stack};
    makecontext(&inner, coroutine, 0);
    if (!setjmp(escape))
        for (;;)
            swapcontext(&outer, &inner);
}
