/* Moves the page of `heavy` to anonymous memory, as the helpers for huge pages do, or ends its main thread.
 * It then prints a line, and works for as many seconds as its second argument says. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "work.h"

enum {
    PAGE = 4096,
};

static double seconds;
static pthread_t first_thread;

__attribute__((noinline)) static void heavy(void)
{
    SPIN(STEPS);
}

static void *work(void *is_alone)
{
    if (is_alone)
        pthread_join(first_thread, NULL);
    puts("ready");
    fflush(stdout);
    FOR_SECONDS(seconds)
    heavy();
    return NULL;
}

int main(int count, char **words)
{
    seconds = atof(words[count - 1]);
    if (strcmp(words[1], "exit") == 0) {
        first_thread = pthread_self();
        pthread_create(&(pthread_t){0}, NULL, work, &seconds);
        pthread_exit(NULL);
    }
    char *text = (char *)((long)heavy & -PAGE);
    char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, text, PAGE);
    mprotect(copy, PAGE, PROT_READ | PROT_EXEC);
    mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text);
    mprotect(text, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    work(NULL);
}
