/* Calls of every kind, each a known number of times. `work` costs differently under each of its callers. */
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define KEPT __attribute__((noipa))

static __thread volatile double sink;
static jmp_buf escape;

KEPT void work(int count)
{
    for (int i = 0; i < count; i++)
        sink += 1;
}

KEPT void cheap(void)
{
    work(10);
    sink = 0;
}

KEPT void dear(void)
{
    work(246);
    sink = 0;
}

/* One site calls both of these, and neither stays on the stack. */
KEPT void short_tail(void)
{
    work(20);
}

KEPT void long_tail(void)
{
    work(300);
}

/* Its callers use a loop each, and only one does FLOPs. */
KEPT void either(int with_flops)
{
    volatile long integer = 0;
    if (with_flops)
        for (int i = 0; i < 500; i++)
            sink *= 0.5;
    else
        for (int i = 0; i < 500; i++)
            integer ^= i;
}

KEPT void floating(void)
{
    either(1);
    sink = 0;
}

KEPT void integral(void)
{
    either(0);
    sink = 0;
}

KEPT void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    work(30);
    sink = 0;
}

KEPT void leave(int depth)
{
    if (depth == 0)
        longjmp(escape, 1);
    if (depth > 0)
        leave(depth - 1);
    sink = 0;
}

/* Its frame then grows over the calls that were left. */
KEPT void survive(int size)
{
    if (!setjmp(escape))
        leave(3);
    volatile char *room = __builtin_alloca(size);
    room[0] = 0;
    work(100);
}

/* It loops back to its first instruction, and makes a conditional tail call if the count is odd. */
void countdown(int count);
__asm__(".text; .type countdown, @function; countdown:\n"
        "sub $2, %edi; jg countdown; jl cheap; ret\n"
        ".size countdown, . - countdown");

KEPT void *in_thread(void *unused)
{
    for (int i = 0; i < 2000; i++)
        work(500);
    return unused;
}

KEPT void handler(int number)
{
    work(number);
    sink = 0;
}

static void (*volatile const tails[])(void) = {short_tail, long_tail};
static void (*volatile const usual)(void) = dear;

int main(int argc, char **argv)
{
    int rounds = (int)strtol(argv[argc - 1], NULL, 10);
    signal(SIGUSR1, handler);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, in_thread, NULL);
    for (int i = 0; i < rounds; i++) {
        cheap();
        (i % 100 ? usual : cheap)();
        tails[i % 2]();
        if (i % 4 == 0) {
            floating();
            integral();
        }
        recurse(5);
        survive(256);
        countdown(10 + i % 2);
        sink = cbrt(i);
        if (i % 1000 == 0)
            raise(SIGUSR1);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return puts("done") < 0;
}
