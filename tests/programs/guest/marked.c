/* Runs loops of two instructions a turn: once in one region, twice in a second and four times while paused.
 */
#include <clocktick.h>
#include <stdlib.h>

static void loop(long turns)
{
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
}

int main(int count, char **arguments)
{
    long turns = strtol(arguments[count - 1], NULL, 10);
    clocktick_begin("outer");
    loop(turns);
    clocktick_begin("inner");
    loop(2 * turns);
    clocktick_pause();
    loop(4 * turns);
    clocktick_resume();
    clocktick_end("inner");
    clocktick_end("outer");
    return 0;
}
