#include "hazard.h"

static void on_fault(int number, siginfo_t *info, void *context)
{
    printf("%d %d %d\n", number, info->si_code, SAVED(context, RIP) == (greg_t)info->si_addr);
    mprotect(info->si_addr, 1, PROT_READ | PROT_EXEC);
}

int main(void)
{
    uint8_t *code = map_page(PROT_READ | PROT_WRITE);
    write_function(code, 3);
    handle(SIGSEGV, on_fault, SA_RESETHAND);
    assert(call(code) == 3);
    fflush(stdout);
    munmap(code, 1);
    pid_t child = fork();
    if (child == 0)
        call(code);
    assert(WTERMSIG(status_of(child)) == SIGSEGV);
}
