/* stages STEPS [SPIN_UP]: time steps of dynamics, physics and output, after a spin-up of that many rounds.
 * Dynamics and physics do all their work in routines that they call. Only output writes. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUTINE __attribute__((noipa)) static void

enum {
    CELLS = 512,
    SWEEPS = 1000,
};

static double wind[CELLS], heat[CELLS];
static unsigned seeds[CELLS];

ROUTINE spin_up(int rounds)
{
    for (int round = 0; round < rounds * SWEEPS; round++)
        for (int i = 1; i < CELLS; i++)
            seeds[i] = seeds[i - 1] * 69069 + 1;
}

ROUTINE advect(int count)
{
    for (int i = 0; i < count; i++)
        wind[i] = 0.5 * wind[i] + 0.25;
}

ROUTINE diffuse(int count)
{
    for (int i = 0; i < count; i++)
        wind[i] += 0.125 * heat[i];
}

ROUTINE radiate(void)
{
    for (int i = 1; i < CELLS; i++)
        heat[i] = 0.5 * heat[i - 1] + 1;
}

ROUTINE convect(void)
{
    for (int i = 1; i < CELLS; i++)
        heat[i] = 0.25 * (heat[i - 1] + wind[i]);
}

ROUTINE dynamics(void)
{
    for (int sweep = 0; sweep < 4 * SWEEPS; sweep++) {
        advect(CELLS);
        diffuse(CELLS);
    }
}

ROUTINE physics(void)
{
    for (int sweep = 0; sweep < 2 * SWEEPS; sweep++) {
        radiate();
        convect();
    }
}

ROUTINE output(int file)
{
    for (int sweep = 0; sweep < 2 * SWEEPS; sweep++) {
        for (int i = 1; i < CELLS; i++)
            seeds[i] ^= seeds[i - 1] >> 3;
        if (write(file, seeds, sizeof seeds) < 0)
            exit(1);
    }
}

int main(int argc, char **argv)
{
    int file = open("/dev/null", O_WRONLY);
    spin_up(argc > 2 ? atoi(argv[2]) : 0);
    for (int step = atoi(argv[1]); step > 0; step--) {
        dynamics();
        physics();
        output(file);
    }
    return 0;
}
