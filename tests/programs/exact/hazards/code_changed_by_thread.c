/* A thread waits in a hot loop that calls a small function, while another thread replaces that function. */
#include "hazard.h"

enum {
    VERSIONS = 4,
    CALLS = 1024,
};

static uint8_t *code;
static volatile int version, is_waiting;

/* The wait takes the same branches as any other pass, so that they are hot. */
static void *timed_caller(void *unused)
{
    int (*function)(void) = (int (*)(void))code;
    for (int calls = 0; calls < VERSIONS * CALLS; calls++) {
        is_waiting = (calls > 0) & (calls % CALLS == 0);
        for (unsigned long spins = 0; (spins < 2) | is_waiting; spins++)
            continue;
        assert(function() == version);
    }
    return unused;
}

static void timed_wait(void)
{
    while (!is_waiting)
        continue;
}

static void write_next_version(void)
{
    mprotect(code, 1, PROT_READ | PROT_WRITE);
    write_function(code, ++version);
    mprotect(code, 1, PROT_READ | PROT_EXEC);
}

int main(void)
{
    code = map_page(PROT_NONE);
    write_next_version();
    pthread_t thread;
    pthread_create(&thread, NULL, timed_caller, NULL);
    while (version < VERSIONS) {
        timed_wait();
        write_next_version();
        is_waiting = 0;
    }
    return pthread_join(thread, NULL);
}
