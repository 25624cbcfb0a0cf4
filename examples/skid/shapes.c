/* A profile's puzzle: `sides` does next to nothing, yet raw samples pile up on its first instruction. The
 * time really goes to the call, which waits for a function pointer that is not in the cache. */
#include <stdio.h>

enum {
    SHAPES = 1 << 20,
    CALLS = 1 << 25,
    STRIDE = 1664525, /* 1 modulo 4, so that the walk visits every shape */
};

typedef struct {
    int (*sides)(void);
    char name[56];
} Shape;

static Shape shapes[SHAPES];

static int sides(void)
{
    return 4;
}

int main(void)
{
    for (int i = 0; i < SHAPES; i++)
        shapes[i].sides = sides;
    long total = 0;
    for (unsigned long i = 0, at = 0; i < CALLS; i++) {
        at = (at * STRIDE + 1) % SHAPES;
        total += shapes[at].sides();
    }
    printf("%ld sides\n", total);
    return 0;
}
