/* Loops whose entries and passes follow from the arguments: trips ROWS COLUMNS. */
#include <stdio.h>
#include <stdlib.h>

static double grid[200][200];

static inline double twice(double x)
{
    return 2 * x;
}

__attribute__((noinline)) static void sweep(int rows, int columns)
{
    for (int j = 0; j < rows; j++) {      /* rows */
        for (int i = 0; i < columns; i++) /* columns */
            grid[j][i] = twice(grid[j][i]) + 1;
        __asm__ volatile("" ::: "memory");
    }
}

__attribute__((noinline)) static void triangle(int rows)
{
    for (int j = 1; j <= rows; j++) { /* base */
        for (int i = 0; i < j; i++) { /* triangle */
            if (i % 3 == 0)
                __asm__ volatile("nop");
            else
                grid[0][i] -= 1;
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int rows = atoi(argv[1]), columns = atoi(argv[2]);
    sweep(rows, columns);
    sweep(rows, columns);
    triangle(rows);
    printf("%g\n", grid[1][1]);
    return 0;
}
