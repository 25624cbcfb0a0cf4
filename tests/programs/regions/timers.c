/* Stands in for GPTL, whose interfaces call one another in these ways. */
#include <string.h>

#include "work.h"

WORK(in_step)
WORK(in_step_physics)
WORK(in_physics)
WORK(outside)

#define TIMER(name, ...)                                                                                     \
    __attribute__((noipa)) int name(__VA_ARGS__);                                                            \
    int name(__VA_ARGS__)

static volatile int calls;

TIMER(GPTLstart, const char *name)
{
    return calls += *name;
}

TIMER(GPTLstop, const char *name)
{
    return calls -= *name;
}

TIMER(GPTLstartf, const char *name, int length)
{
    return calls += name[length - 1];
}

TIMER(GPTLstart_handle, const char *name, void **handle)
{
    return calls += *name + !handle;
}

TIMER(gptlstart_, const char *name, int length)
{
    return GPTLstartf(name, length);
}

TIMER(gptlstop_, const char *name, int length)
{
    char copy[16] = {0};
    memcpy(copy, name, length);
    return GPTLstop(copy);
}

TIMER(gptlstart_handle_, const char *name, void **handle, int length)
{
    return GPTLstart_handle("", handle) + name[length - 1];
}

int main(void)
{
    void *handle = NULL;
    for (int round = 0; round < 5000; round++) {
        gptlstart_("stepping", 4);
        in_step(1000);
        GPTLstart("physics");
        in_step_physics(2000);
        GPTLstop("physics");
        gptlstop_("step  !", 6);
        gptlstart_handle_("physics!", &handle, 7);
        in_physics(3000);
        GPTLstop("physics");
        outside(4000);
    }
    return 0;
}
