/* A thread waits in a hot loop that calls a small function, while another thread replaces that function. */
#include "hazard.h"

enum {
    VERSIONS = 5,
};

static uint8_t *code;
static volatile int wanted, seen;

/* How often it waits is up to the scheduler. */
static void *timed_caller(void *calls)
{
    int (*function)(void) = (int (*)(void))code;
    for (long left = 0; seen < VERSIONS;) {
        if (left == 0) {
            while (wanted == seen)
                continue;
            left = (long)calls;
        }
        assert(function() == wanted);
        if (--left == 0)
            seen++;
    }
    return NULL;
}

static void timed_wait(void)
{
    while (seen != wanted)
        continue;
}

int main(void)
{
    code = map_page(PROT_NONE);
    pthread_t thread;
    pthread_create(&thread, NULL, timed_caller, (void *)1000);
    for (int version = 1; version <= VERSIONS; version++) {
        mprotect(code, 1, PROT_READ | PROT_WRITE);
        write_function(code, version);
        mprotect(code, 1, PROT_READ | PROT_EXEC);
        wanted = version;
        timed_wait();
    }
    return pthread_join(thread, NULL);
}
