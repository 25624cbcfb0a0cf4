/* Ways of touching memory whose misses can be worked out. Each is a function of its own.
 *
 *     patterns NAME SIZE ROUNDS [NAME SIZE ROUNDS]...
 *
 * SIZE is in KiB, but the side of a square for the stencil and the products, and the rows for `column`.
 * Memory is left as mmap gives it where the values do not matter, so that nothing else touches it. */
#include <immintrin.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline, noclone))

enum {
    LINE = 64,
    PAGE = 4096,
    BLOCK = 32,
};

static volatile double sink;
static uint64_t seed = 1;

static uint64_t next_random(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state >> 32) * limit >> 32;
}

static void *allocate(size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (start == MAP_FAILED)
        exit(2);
    return start;
}

KERNEL void triad(double *restrict a, const double *restrict b, const double *restrict c, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

KERNEL void stencil(double *restrict to, const double *restrict from, long n)
{
    for (long j = 1; j < n - 1; j++)
        for (long i = 1; i < n - 1; i++)
            to[j * n + i] = 0.25 * (from[j * n + i - 1] + from[j * n + i + 1] + from[(j - 1) * n + i] +
                                    from[(j + 1) * n + i]);
}

KERNEL void naive(double *restrict c, const double *restrict a, const double *restrict b, long n)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++) {
            double sum = 0;
            for (long k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

KERNEL void blocked(double *restrict c, const double *restrict a, const double *restrict b, long n)
{
    for (long i0 = 0; i0 < n; i0 += BLOCK)
        for (long k0 = 0; k0 < n; k0 += BLOCK)
            for (long j0 = 0; j0 < n; j0 += BLOCK)
                for (long i = i0; i < i0 + BLOCK && i < n; i++)
                    for (long k = k0; k < k0 + BLOCK && k < n; k++)
                        for (long j = j0; j < (j0 + BLOCK < n ? j0 + BLOCK : n); j++)
                            c[i * n + j] += a[i * n + k] * b[k * n + j];
}

/* Always at the same offset in the page, which is the hardest case for sampling sets. */
KERNEL long column(const char *start, long rows, long stride)
{
    long sum = 0;
    for (long row = 0; row < rows; row++)
        sum += *(const volatile long *)(start + row * stride);
    return sum;
}

KERNEL void *chase(void **at, long steps)
{
    while (steps--)
        at = *at;
    return at;
}

/* One cycle through every line, by Sattolo's shuffle. */
KERNEL void link_lines(void **lines, long count)
{
    enum {
        WORDS = LINE / sizeof(void *)
    };
    for (long i = 0; i < count; i++)
        lines[i * WORDS] = &lines[i * WORDS];
    for (long i = count - 1; i > 0; i--) {
        long other = next_random(&seed, i);
        void *kept = lines[i * WORDS];
        lines[i * WORDS] = lines[other * WORDS];
        lines[other * WORDS] = kept;
    }
}

KERNEL void scatter(long *table, long n, long stores)
{
    uint64_t state = seed;
    while (stores--)
        table[next_random(&state, n)] = stores;
    seed = state;
}

KERNEL void fill_indices(int *indices, long count, long limit)
{
    for (long i = 0; i < count; i++)
        indices[i] = next_random(&seed, limit);
}

/* With one lane of the four masked off. */
KERNEL __attribute__((target("avx2"))) double gather(const double *table, const int *indices, long count)
{
    __m256d sum = _mm256_setzero_pd(), mask = _mm256_set_pd(-1, 1, -1, -1);
    for (long i = 0; i < count; i += 4)
        sum += _mm256_mask_i32gather_pd(_mm256_setzero_pd(), table,
                                        _mm_loadu_si128((const void *)(indices + i)), mask, 8);
    return sum[0] + sum[1] + sum[2] + sum[3];
}

KERNEL void stream(double *to, long n)
{
    for (long i = 0; i < n; i += 2)
        _mm_stream_pd(to + i, _mm_set1_pd(1));
}

KERNEL void repeat(char *to, const char *from, long size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

KERNEL long sweep(const long *words, long n)
{
    long sum = 0;
    for (long i = 0; i < n; i++)
        sum += words[i];
    return sum;
}

typedef struct {
    const long *words;
    long size, rounds;
} Share;

static pthread_barrier_t turn;

static void *sweep_share(void *data)
{
    const Share *share = data;
    for (long round = 0; round < share->rounds; round++) {
        sink = sweep(share->words, share->size / sizeof(long));
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

static void run_threads(const void *one, const void *other, long size, long rounds)
{
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, sweep_share, &(Share){one, size, rounds});
    sweep_share(&(Share){other, size, rounds});
    pthread_join(thread, NULL);
}

static void run_square(const char *name, long n, long rounds)
{
    size_t size = n * n * sizeof(double);
    double *a = allocate(size), *b = allocate(size), *c = allocate(size);
    for (long round = 0; round < rounds; round++) {
        if (!strcmp(name, "stencil"))
            stencil(round % 2 ? a : b, round % 2 ? b : a, n);
        else
            (strcmp(name, "naive") ? blocked : naive)(c, a, b, n);
    }
}

static void run_linear(const char *name, long size, long rounds)
{
    void *a = allocate(size), *b = allocate(size), *c = allocate(size);
    long n = size / sizeof(double);
    if (!strcmp(name, "threads") || !strcmp(name, "sharing")) {
        run_threads(a, strcmp(name, "threads") ? a : b, size, rounds);
        return;
    }
    if (!strcmp(name, "chase"))
        link_lines(a, size / LINE);
    if (!strcmp(name, "gather"))
        fill_indices(b, n / 4, n);
    for (long round = 0; round < rounds; round++) {
        if (!strcmp(name, "triad"))
            triad(a, b, c, n);
        else if (!strcmp(name, "sweep"))
            sink = sweep(a, n);
        else if (!strcmp(name, "chase"))
            sink = !chase(a, size / LINE);
        else if (!strcmp(name, "scatter"))
            scatter(a, n, size / LINE);
        else if (!strcmp(name, "gather"))
            sink = gather(a, b, n / 4);
        else if (!strcmp(name, "stream"))
            stream(a, n);
        else if (!strcmp(name, "repeat"))
            repeat(a, b, size);
        else if (!strcmp(name, "memcpy"))
            sink = *(volatile char *)memcpy(a, b, size);
        else
            exit(2);
    }
}

int main(int count, char **words)
{
    for (int i = 1; i + 2 < count; i += 3) {
        const char *name = words[i];
        long size = atol(words[i + 1]), rounds = atol(words[i + 2]);
        if (!strcmp(name, "column") || !strcmp(name, "padded")) {
            long stride = strcmp(name, "column") ? PAGE + LINE : PAGE;
            for (const char *start = allocate(size * stride); rounds--;)
                sink = column(start + 3 * LINE, size, stride);
        } else if (!strcmp(name, "stencil") || !strcmp(name, "naive") || !strcmp(name, "blocked")) {
            run_square(name, size, rounds);
        } else {
            run_linear(name, size * 1024, rounds);
        }
    }
    puts("done");
}
