/* A loop for the compiler to vectorise, under a frame whose size depends on the length of SVE's vectors. */
#include "../stacks/work.h"

#ifdef __ARM_FEATURE_SVE
typedef __SVFloat64_t Vector;
#else
typedef double Vector;
#endif

enum {
    LENGTH = 1000
};

double sum[LENGTH], left[LENGTH], right[LENGTH];

WHOLE static void triad(int count, double factor)
{
    for (int i = 0; i < count; i++)
        sum[i] = left[i] + factor * right[i];
}

WHOLE static void holds_vector(void)
{
    Vector vector;
    KEEP(&vector);
    for (int turn = 0; turn < 10; turn++)
        triad(LENGTH, turn);
    KEEP(&vector);
}

int main(void)
{
    while (cpu_seconds() < 0.9)
        holds_vector();
}
