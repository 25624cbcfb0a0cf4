#include <stdio.h>

int main(void)
{
    long sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(4) schedule(dynamic, 1000)
    for (long i = 0; i < 10000000; i++)
        sum += i % 7;
    printf("%ld\n", sum);
    return 0;
}
