/* Loops whose traffic is known: a triad over 24 MiB, a sum down the columns of a matrix whose rows are 4,096
 * bytes long, and arithmetic in registers. */
#include <stdlib.h>

enum {
    COUNT = 1 << 20,
    PASSES = 40,
    ROWS = 128,
    ROW = 512,
};

__attribute__((noipa)) static void triad(double *a, const double *b, const double *c)
{
    for (size_t i = 0; i < COUNT; i++)
        a[i] = b[i] + 3 * c[i];
}

__attribute__((noipa)) static double sum_column(const double *column, size_t rows, size_t row)
{
    double sum = 0;
    for (size_t i = 0; i < rows; i++)
        sum += column[i * row];
    return sum;
}

__attribute__((noipa)) static double iterate(double x)
{
    for (int i = 0; i < PASSES * COUNT / 2; i++)
        x = x * 0.5 + 1;
    return x;
}

int main(void)
{
    const size_t apart = COUNT + 200;
    double *all = malloc(3 * apart * sizeof *all), sum = 0;
    for (size_t i = 0; i < 3 * apart; i++)
        all[i] = 1;
    for (int pass = 0; pass < PASSES; pass++)
        triad(all, all + apart, all + 2 * apart);
    for (size_t column = 0; column < 200 * (size_t)ROW; column++)
        sum += sum_column(all + column % ROW, ROWS, ROW);
    free(all);
    return iterate(sum) < 1;
}
