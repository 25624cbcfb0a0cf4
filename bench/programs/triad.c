/* Streams through three arrays of so many MiB in all, so many times. */
#include <stdlib.h>

__attribute__((noinline)) static void triad(double *restrict a, const double *b, const double *c,
                                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        a[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t count = (strtoul(argv[1], NULL, 10) << 20) / (3 * sizeof(double)) + 200;
    double *all = malloc(3 * count * sizeof(double));
    for (size_t i = 0; i < 3 * count; i++)
        all[i] = 1;
    for (long pass = strtol(argv[2], NULL, 10); pass > 0; pass--)
        triad(all, all + count, all + 2 * count, count);
    return all[count / 2] != 4;
}
