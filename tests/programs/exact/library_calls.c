/* Calls of routines that the C library divides into a wrapper and a kernel. */
#include <math.h>

int main(void)
{
    volatile double x = 0.5, sum = 0;
    for (int i = 0; i < 10000; i++)
        sum += exp(x) + log(x) + pow(x, x) + acos(x) + cosh(x / 4);
    return sum == 0;
}
