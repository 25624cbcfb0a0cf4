/* Loops that do little but call small functions: one with branches, one that stores its results, one that
 * calls two more, and libm's exp through the PLT. */
#include <math.h>
#include <stdio.h>

enum {
    POINTS = 1000,
    STEPS = 150000,
};

static double temperature[POINTS], water[POINTS], ice[POINTS];

__attribute__((noinline)) static double clamp(double value, double low, double high)
{
    if (value < low)
        return low;
    return value > high ? high : value;
}

__attribute__((noinline)) static void split(double amount, double kelvin, double *liquid, double *frozen)
{
    double share = (kelvin - 233) / 40;
    *liquid = amount * share;
    *frozen = amount - *liquid;
}

__attribute__((noinline)) static double mix(double a, double b)
{
    return clamp(a, 0, 1) * 0.25 + clamp(b, 0, 1) * 0.75;
}

int main(void)
{
    for (int i = 0; i < POINTS; i++)
        temperature[i] = 220 + i * 0.08;
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < POINTS; i++)
            temperature[i] = clamp(temperature[i] + 1e-4, 200, 300);
        for (int i = 0; i < POINTS; i++)
            split(water[i], temperature[i], &water[i], &ice[i]);
        for (int i = 0; i < POINTS; i++)
            ice[i] = mix(water[i], ice[i]);
        for (int i = 0; i < POINTS; i++)
            water[i] = exp(17.27 * (temperature[i] - 273) / (temperature[i] - 36));
    }
    printf("%g\n", water[POINTS / 2] + ice[POINTS / 2]);
    return 0;
}
