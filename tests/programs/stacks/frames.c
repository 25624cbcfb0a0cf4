/* frames KIND: spends its time under, or in, one kind of frame that is hard to unwind.
 * With -DLARGE, `plain` has a frame that is larger than a sample's copy. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

enum {
    TURNS = 100000,
    OTHER_STACK_BYTES = 4 * LARGE_FRAME_BYTES,
};

WORK(work)

static char other_stack[OTHER_STACK_BYTES];

WHOLE static void plain(void)
{
#ifdef LARGE
    char array[LARGE_FRAME_BYTES];
    KEEP(array);
#endif
    work(TURNS);
    KEEP(0);
}

static void handler(int number)
{
    plain();
    KEEP(number);
}

WHOLE static void signalled(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    KEEP(0);
}

WHOLE static void on_signal_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    KEEP(0);
}

static void fiber(void)
{
    plain();
    KEEP(0);
}

WHOLE static void in_fiber(void)
{
    ucontext_t home, away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
    away.uc_link = &home;
    makecontext(&away, fiber, 0);
    swapcontext(&home, &away);
}

/* With both of these, GCC finds the frame through a DWARF expression. */
WHOLE static void realigned(size_t size)
{
    _Alignas(64) char aligned[64];
    KEEP(aligned);
    KEEP(alloca(size));
    work(TURNS);
    KEEP(0);
}

WHOLE static void in_vdso(void)
{
    struct timespec now;
    for (int i = 0; i < TURNS / 10; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

WHOLE static void in_stubs(void)
{
    for (int i = 0; i < TURNS; i++)
        KEEP(pthread_getspecific(0));
}

WHOLE static void in_kernel(void)
{
    for (int i = 0; i < TURNS / 100; i++)
        KEEP(getppid());
}

WHOLE static void under_jit(void)
{
#ifdef __aarch64__
    /* stp x29, x30, [sp, -48]!; mov x29, sp; blr x1; ldp x29, x30, [sp], 48; ret */
    static const unsigned code[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0020, 0xa8c37bfd, 0xd65f03c0};
#else
    /* push rbp; mov rbp, rsp; call rsi; pop rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#endif
    static void (*compiled)(long, void (*)(long));
    if (!compiled) {
        void *page =
            mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        compiled = memcpy(page, code, sizeof code);
        __builtin___clear_cache(page, (char *)page + sizeof code);
    }
    compiled(TURNS, work);
    KEEP(0);
}

WHOLE static void *run(void *kind)
{
    while (cpu_seconds() < 0.2) {
        if (strcmp(kind, "signalled") == 0)
            signalled();
        else if (strcmp(kind, "on_signal_stack") == 0)
            on_signal_stack();
        else if (strcmp(kind, "in_fiber") == 0)
            in_fiber();
        else if (strcmp(kind, "realigned") == 0)
            realigned(strlen(kind));
        else if (strcmp(kind, "in_vdso") == 0)
            in_vdso();
        else if (strcmp(kind, "in_stubs") == 0)
            in_stubs();
        else if (strcmp(kind, "in_kernel") == 0)
            in_kernel();
        else if (strcmp(kind, "under_jit") == 0)
            under_jit();
        else
            plain();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "thread") != 0)
        return run(argv[1]) != NULL;
    return pthread_create(&thread, NULL, run, argv[1]) || pthread_join(thread, NULL);
}
