#include "hazard.h"

extern char faulting[], resumed[];

static void on_fault(int number, siginfo_t *info, void *context)
{
    assert(SAVED(context, RIP) == (greg_t)faulting && info->si_addr == faulting && number == SIGFPE);
    assert(SAVED(context, RAX) == 41 && SAVED(context, RCX) == 0);
    SAVED(context, RAX)++;
    SAVED(context, RIP) = (greg_t)resumed;
}

int main(void)
{
    handle(SIGFPE, on_fault, SA_RESETHAND);
    long value = 41;
    __asm__ volatile("faulting: div %%rcx; ud2; resumed:" : "+a"(value) : "c"(0L), "d"(0L) : "memory");
    assert(value == 42 && signal(SIGFPE, SIG_IGN) == SIG_DFL && signal(SIGSEGV, SIG_IGN) == SIG_DFL);
}
