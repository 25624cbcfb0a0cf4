/* A job with a planted imbalance, which times itself. It is built with OpenMP, MPI (-DOPEN_MPI or -DMPICH),
 * or both.
 *
 *     uneven STEPS COMMON RADIATION CONVECTION OUTPUT
 *
 * The last four are roughly microseconds of CPU time in each step. Every thread runs `common`, the last
 * thread of each process `convection`, the last rank `radiation`, and each main thread `output`, outside the
 * parallel region.
 *
 * Each thread prints its rank and number, its seconds of work, and the seconds from start-up to shutdown. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_thread_num() 0
#define omp_get_num_threads() 1
#endif

#if defined(OPEN_MPI)
#include <mpi.h>
#elif defined(MPICH)
/* From its binary interface, so that the tests need only its library. */
#define MPI_COMM_WORLD 0x44000000
int MPI_Init(int *, char ***), MPI_Finalize(void), MPI_Barrier(int), MPI_Comm_rank(int, int *),
    MPI_Comm_size(int, int *);
#else
#define MPI_Init(count, words)
#define MPI_Finalize()
#define MPI_Barrier(all)
#define MPI_Comm_rank(all, rank)
#define MPI_Comm_size(all, ranks)
#endif

enum {
    MOST_THREADS = 1024,
    TURNS_PER_MICROSECOND = 800,
};

static double useful[MOST_THREADS];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Each is a loop of its own, so that the samples fall in it. A turn takes about four cycles. */
#define WORK(name)                                                                                           \
    __attribute__((noinline)) void name(double microseconds, int thread)                                     \
    {                                                                                                        \
        double start = now();                                                                                \
        unsigned long chain = 3;                                                                             \
        for (long turn = (long)(microseconds * TURNS_PER_MICROSECOND); turn > 0; turn--) {                   \
            chain = chain * chain + 1;                                                                       \
            __asm__ volatile("/* " #name " */" : "+r"(chain));                                               \
        }                                                                                                    \
        useful[thread] += now() - start;                                                                     \
    }

WORK(common)
WORK(radiation)
WORK(convection)
WORK(output)

int main(int count, char **words)
{
    if (count != 6)
        return 2;
    double amounts[5];
    for (int i = 0; i < 5; i++)
        amounts[i] = strtod(words[i + 1], NULL);
    int rank = 0, ranks = 1, threads = 1;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double start = now();
    for (int step = 0; step < amounts[0]; step++) {
#pragma omp parallel
        {
            int thread = omp_get_thread_num();
            common(amounts[1], thread);
            if (rank == ranks - 1 && amounts[2] > 0)
                radiation(amounts[2], thread);
            if (thread == omp_get_num_threads() - 1) {
                threads = thread + 1;
                convection(amounts[3], thread);
            }
        }
        output(amounts[4], 0);
        MPI_Barrier(MPI_COMM_WORLD); /* the site */
    }
    double elapsed = now() - start;
    MPI_Finalize();
    for (int thread = 0; thread < threads; thread++)
        printf("%d %d %f %f\n", rank, thread, useful[thread], elapsed);
    return 0;
}
