/* The kinds of loop that numerical code is made of, for a compiler to vectorise. */
#include <tgmath.h>

/* A type cannot be put in parentheses. NOLINTBEGIN(bugprone-macro-parentheses) */
#define LOOP(type, name, statement)                                                                          \
    type name##_##type(int n, type *restrict a, const type *b, const type *c, const int *index, type k)      \
    {                                                                                                        \
        (void)a, (void)c, (void)index;                                                                       \
        for (int i = 1; i < n; i++)                                                                          \
            statement;                                                                                       \
        return k;                                                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define LOOPS(type)                                                                                          \
    LOOP(type, triad, a[i] = b[i] + k * c[i])                                                                \
    LOOP(type, stencil, a[i] = (b[i - 1] - 2 * b[i] + b[i + 1]) / c[i])                                      \
    LOOP(type, dot, k += b[i] * c[i])                                                                        \
    LOOP(type, largest, k = b[i] > k ? b[i] : k)                                                             \
    LOOP(type, upwind, a[i] = b[i] > 0 ? b[i] * c[i - 1] : -c[i])                                            \
    LOOP(type, masked, if (b[i] < k && c[i] != 0) a[i] = 3)                                                  \
    LOOP(type, speed, a[i] = sqrt(b[i] * b[i] + c[i] * c[i]))                                                \
    LOOP(type, gather, a[i] = b[index[i]] * i)                                                               \
    LOOP(type, scatter, a[index[i]] = b[i])                                                                  \
    LOOP(type, strided, a[i] = b[2 * i] * b[2 * i + 1] + c[7 * i])                                           \
    LOOP(type, reversed, a[i] = b[n - i] + index[i])                                                         \
    LOOP(type, rounded, a[i] = (int)floor(b[i]) + fabs(c[i]))

LOOPS(float)
LOOPS(double)
LOOPS(int)
LOOPS(long)
