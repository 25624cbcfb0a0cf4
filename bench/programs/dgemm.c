/* Multiplies two matrices of this order with the BLAS, so many times. */
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int order = (int)strtol(argv[1], NULL, 10);
    size_t count = (size_t)order * order;
    double *all = malloc(3 * count * sizeof(double)), one = 1, zero = 0;
    for (size_t i = 0; i < 3 * count; i++)
        all[i] = 1;
    for (long pass = strtol(argv[2], NULL, 10); pass > 0; pass--)
        dgemm_("N", "N", &order, &order, &order, &one, all + count, &order, all + 2 * count, &order, &zero,
               all, &order);
    return all[0] != order;
}
