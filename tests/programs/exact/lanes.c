/* Calls each of the generated `cases` with the same series of masks: see test_exact_lanes.py. With "faults"
 * the data runs into a page that a handler has to open, and with "storm" a timer's signals keep arriving. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

enum {
    PAGE = 4096,
    STORM_PERIOD = 100, /* microseconds */
};

/* The same bits, in each form that a register takes them in. */
typedef struct {
    int32_t dwords[8];
    int64_t qwords[4];
    int8_t bytes[16];
    uint64_t bits;
} Masks;

extern void (*const cases[])(void);

/* Loads the masks, and gives a digest of the flags and registers that the case leaves. */
uint64_t call_case(char *data, const Masks *masks, void (*function)(void));

static _Alignas(PAGE) char pages[2 * PAGE];

static void open_page(int number)
{
    if (number == SIGSEGV)
        mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static Masks masks_of(uint64_t bits)
{
    Masks masks = {.bits = bits};
    for (int i = 0; i < 16; i++)
        masks.bytes[i] = bits >> i & 1 ? INT8_MIN : INT8_MAX;
    for (int i = 0; i < 8; i++)
        masks.dwords[i] = bits >> i & 1 ? INT32_MIN : INT32_MAX;
    for (int i = 0; i < 4; i++)
        masks.qwords[i] = bits >> i & 1 ? INT64_MIN : INT64_MAX;
    return masks;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_page}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = open_page}, NULL);
    if (strcmp(mode, "storm") == 0)
        setitimer(ITIMER_REAL, &(struct itimerval){{0, STORM_PERIOD}, {0, STORM_PERIOD}}, NULL);
    int faults = strcmp(mode, "faults") == 0;
    uint64_t digest = 0;
    for (uint64_t round = 0, rounds = atoi(argv[1]); round < rounds; round++) {
        Masks masks = masks_of(-(round * 0x9e3779b97f4a7c15) ^ round >> 3);
        for (int i = 0; cases[i]; i++) {
            if (faults)
                mprotect(pages + PAGE, PAGE, PROT_NONE);
            digest = digest * 31 + call_case(pages + PAGE - 8, &masks, cases[i]);
        }
    }
    printf("%lx\n", digest);
    return 0;
}
