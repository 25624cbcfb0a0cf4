/* Ordinary library work, a handled fault and, given an argument, a fatal one. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sigjmp_buf escape;
static int *volatile nowhere;
static volatile int progress;

static void handle(int number)
{
    siglongjmp(escape, number);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(int count, char **arguments)
{
    static int numbers[60];
    static char text[1 << 14];
    for (int i = 0; i < 60; i++)
        numbers[i] = i * 7919 % 61;
    qsort(numbers, 60, sizeof(int), compare);
    memset(text, 'x', 3000 + strlen(arguments[0]));
    printf("%d %zu %g\n", numbers[30], strlen(text), strtod("2.5e3", NULL));
    signal(SIGSEGV, handle);
    if (!sigsetjmp(escape, 1))
        progress += *nowhere + progress;
    signal(SIGSEGV, SIG_DFL);
    if (count > 1)
        progress += *nowhere + progress;
    return 0;
}
